"""One Prefect task for each stage, and the machinery that they share."""
