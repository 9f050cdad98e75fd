"""Train: examples to a model, on Ray Train."""
