"""The ingest stage. This file imports nothing, so that its modules load without Prefect."""
