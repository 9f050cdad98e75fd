"""Artifacts in a store: their identity, manifests, schemas and SQL views."""
