"""The record that each run keeps: what was asked, its stages' states and a heartbeat."""

import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from pydantic import BaseModel

from storage.leases import Heartbeat
from storage.records import KNOWN_KEYS_ONLY, Migrated, Record, Redacted, Reference
from storage.store import Store
from thenwhat.errors import InputError


class StageRecord(BaseModel):
    model_config = KNOWN_KEYS_ONLY

    stage: str
    system: str | None = None
    state: Literal["pending", "running", "paused", "built", "reused", "failed"] = "pending"
    artifact: str | None = None
    result: Reference | None = None
    error: Redacted | None = None
    inherited: bool = False  # a result that this run started from, and not its own work
    taken_from: str | None = None  # the run that built it, if not the one that this started from
    afresh: bool = False  # a forced rerun was paused before it had rebuilt this

    @property
    def label(self) -> str:
        return f"{self.stage} {self.system}" if self.system else self.stage


class RunRecord(Record):
    model_config = KNOWN_KEYS_ONLY

    id: str
    corpus: list[str]
    data: str | None
    config: dict[str, Any]
    stages: list[StageRecord]
    commit: str | None
    workers: int | None = None
    ray: Redacted | None = None
    redoes: str | None = None  # the run that this one is a rerun of
    flow_run: str | None = None  # Prefect's id, which stays the same when Prefect retries
    pulse: Heartbeat | None = None  # None once the run has ended
    version: str | None = None
    error: Redacted | None = None
    obsolete_stages: Migrated[list[str]] = []  # whose results today's code would not make again
    # What a new training run that starts from this one takes in place of its settings.
    training_overrides: Migrated[dict[str, Any]] = {}

    @property
    def is_smoke_test(self) -> bool:
        recorded = self.config.get("train", {}).get("smoke_test", False)
        return bool(self.training_overrides.get("train.smoke_test", recorded))

    @property
    def origin(self) -> str:
        return self.redoes or self.id

    def is_live(self) -> bool:
        return self.pulse is not None and self.pulse.is_alive()

    def entries(self, stage: str) -> list[StageRecord]:
        """A stage's entries: one, except that `train` has one for each model."""
        return [entry for entry in self.stages if entry.stage == stage]

    def has_built(self, stage: str) -> bool:
        entries = self.entries(stage)
        return bool(entries) and all(entry.result and not entry.inherited for entry in entries)

    def first_unfinished(self) -> StageRecord | None:
        return next((entry for entry in self.stages if not entry.result), None)


def new_run_id(days_ago: int = 0) -> str:
    """A unique id, which sorts by starting time."""
    return f"{datetime.now(UTC) - timedelta(days_ago):%Y%m%d-%H%M%S-%f}-{uuid.uuid4().hex[:4]}"


def record_path(run_id: str) -> str:
    return f"runs/{run_id}.json"


def log_path(run_id: str) -> str:
    return f"logs/{run_id}.log"


def newest_first(store: Store) -> Iterator[RunRecord]:
    """All readable runs. A rerun sorts with its origin, so a repair does not become the newest."""
    pending: list[RunRecord] = []
    for run_id in reversed(store.names_in("runs")):
        if (run := _read(store, run_id)) is None:
            continue
        pending.append(run)
        pending.sort(key=lambda record: (record.origin, record.id))
        while pending and pending[-1].origin >= run.id:
            yield pending.pop()
    yield from reversed(pending)


def find_run(store: Store, run_id: str | None = None) -> RunRecord:
    """The run with this id, or else the newest."""
    run = _read(store, run_id) if run_id else next(newest_first(store), None)
    if run is None:
        raise InputError(f"The store {store.root} holds no run {run_id or 'yet'}.")
    return run


def newest_with(store: Store, stage: str) -> RunRecord | None:
    """The newest run that finished this stage itself."""
    return next((run for run in newest_first(store) if run.has_built(stage)), None)


def _read(store: Store, run_id: str) -> RunRecord | None:
    run = store.try_read(record_path(run_id), RunRecord)
    if run is None or run.id != run_id:  # a copy under another name is no second run
        return None
    if run.pulse and not run.is_live() and (entry := run.first_unfinished()):
        entry.state = "failed"
        entry.error = entry.error or "The run was killed, or lost its machine or its store."
    return run
