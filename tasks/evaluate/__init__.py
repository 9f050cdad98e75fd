"""The evaluate stage. It imports nothing here, so that workers start without Prefect."""
