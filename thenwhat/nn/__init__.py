"""Building blocks for models and their training. Nothing here knows a particular model."""
