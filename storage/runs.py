"""The record that each run keeps: its config, its stages' states and a heartbeat."""

import time
import uuid
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel

from storage.records import Record, Reference
from storage.store import Store
from thenwhat.errors import InputError

HEARTBEAT_SECONDS = 10
_SILENCE_OF_THE_DEAD = 6 * HEARTBEAT_SECONDS


class StageRecord(BaseModel):
    stage: str
    system: str | None = None
    state: Literal["pending", "running", "built", "reused", "failed"] = "pending"
    artifact: str | None = None
    result: Reference | None = None
    error: str | None = None


class RunRecord(Record):
    id: str
    corpus: list[str]
    data: str | None
    config: dict[str, Any]
    stages: list[StageRecord]
    commit: str | None
    heartbeat: float = 0.0
    corpus_files: dict[str, str] = {}  # by digest: artifacts never hold a path
    version: str | None = None

    def save(self, store: Store) -> None:
        self.heartbeat = time.time()
        store.replace(f"runs/{self.id}.json", self)


def new_run_id() -> str:
    """Ids sort by starting time."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{uuid.uuid4().hex[:4]}"


def log_path(run_id: str) -> str:
    return f"logs/{run_id}.log"


def newest_run(store: Store) -> RunRecord:
    names = store.names_in("runs")
    run = store.read(f"runs/{names[-1]}.json", RunRecord) if names else None
    if run is None:
        raise InputError(f"The store {store.root} holds no run yet.")
    for entry in run.stages:
        if entry.state == "running" and time.time() - run.heartbeat > _SILENCE_OF_THE_DEAD:
            entry.state, entry.error = "failed", "The run was killed, or its machine stopped."
    return run
