"""The Prefect flow, its config and presets, and the command line."""
