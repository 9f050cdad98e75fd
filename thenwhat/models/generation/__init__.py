"""Decoding that any generative model can use: a KV cache over prefix trees, and sampling."""
