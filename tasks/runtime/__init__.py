"""What every stage runs on: the run's record, Prefect tasks, retries, shards and Ray."""
