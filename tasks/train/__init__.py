"""Train: examples to a model, in one process or on Ray Train."""
