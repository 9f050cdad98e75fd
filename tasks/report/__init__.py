"""The report stage: scores, ratings and sweep summaries. Only `stage` imports Prefect."""
