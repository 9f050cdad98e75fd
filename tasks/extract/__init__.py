"""The extract stage. This file imports nothing, so that workers start without Prefect."""
