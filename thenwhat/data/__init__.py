"""Public data sets: which there are, and fetching those that are openly posted."""
