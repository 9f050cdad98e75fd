"""Ways to run the pipeline on real services."""
