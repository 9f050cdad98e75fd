"""One module for each corpus format, with its `read` and `recognises` functions."""
