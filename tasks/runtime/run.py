"""A run under way: it reuses or builds each stage's artifact, and keeps the run's record."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from storage import artifacts, gc, leases, runs
from storage.artifacts import ArtifactKey
from storage.leases import Heartbeat, logging_errors, periodically
from storage.records import Manifest, Output, Reference
from storage.runs import RunRecord, StageRecord
from storage.shard_cache import ShardCache
from storage.store import Store
from tasks.config import RetryConfig
from tasks.runtime.cluster import Cluster
from tasks.runtime.display import current_display
from thenwhat.errors import Paused, ThenwhatError, describe


class Run:
    """What every stage is given: the store, Ray, the display and earlier stages' results."""

    is_dry = False  # a dry run calls its stages directly, and not as Prefect tasks

    def __init__(
        self, store: Store, record: RunRecord, cluster: Cluster, retry: RetryConfig
    ) -> None:
        self.store = store
        self.record = record
        self.cluster = cluster
        self.retry = retry
        self.display = current_display.get()
        self.forced_stage: str | None = None  # the stage that reuses nothing, not even shards
        self.before_first_build: Callable[[], None] | None = None
        self._entry = record.stages[0]
        self._manifests: dict[Reference, Manifest] = {}
        self._save_lock = threading.Lock()

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        """Tell other processes that this run is live, before it looks at any artifact."""
        self._save()
        try:
            with periodically(self._save):
                waiting = partial(self.display.note, "Waiting for `thenwhat gc` to finish.")
                leases.wait_for(self.store, gc.LEASE, waiting)
                yield
        except BaseException as error:
            self.record.error = describe(error)
            raise
        finally:
            with logging_errors():
                self._save(ended=True)

    @contextmanager
    def attempting(self, stage: str, system: str | None) -> Iterator[StageRecord]:
        """Record a stage as running, and then how it ended."""
        entry = self._entry = self._entry_of(stage, system)
        previous = entry.result
        entry.state, entry.result, entry.error = "running", None, None
        try:
            with logging_errors():
                self._save()
            with self.display.progress(entry.label, 0):
                yield entry
            if not (previous and entry.result and previous.digest == entry.result.digest):
                self._mark_dependants()
        except Paused:
            if self.forced_stage == stage:
                entries = self.record.entries(stage)
                for later in entries[entries.index(entry) :]:
                    later.state, later.result, later.afresh = "pending", None, True
            entry.state = "paused"
            raise
        except BaseException as error:
            entry.state, entry.result, entry.error = "failed", None, describe(error)
            raise
        finally:
            self.display.stage_ended(entry, self._manifests[entry.result] if entry.result else None)

    def materialise(self, key: ArtifactKey, build: Callable[[], Output]) -> Manifest:
        """Reuse the artifact if the store has it, and else build it under a lease."""
        self._entry.artifact = key.artifact
        if manifest := self._reusable(key):
            return self.reuse(manifest)
        self._save()
        waiting = partial(self.display.note, f"{key.stage}: waiting for another run to build it")
        with leases.hold(self.store, f"{key.stage}-{key.artifact}", waiting):
            if manifest := self._reusable(key):
                return self.reuse(manifest)
            if callback := self.before_first_build:
                self.before_first_build = None
                callback()
            started = time.monotonic()
            output = build()
            manifest = artifacts.publish(self.store, key, output, time.monotonic() - started)
        self._entry.state = "built"
        # Prefect takes a string that two results share for an edge of its graph; these are fresh.
        return self._finish(artifacts.load(self.store, manifest.reference()))

    def reuse(self, manifest: Manifest) -> Manifest:
        self._entry.state = "reused"
        return self._finish(manifest)

    def result_of(self, stage: str, system: str | None = None) -> Manifest:
        """A stage's result. It is the same object each time, by which Prefect draws the graph."""
        result = self._entry_of(stage, system).result
        manifest = result and (
            self._manifests.get(result) or artifacts.try_load(self.store, result)
        )
        if not (result and manifest):
            raise ThenwhatError(
                f"The result of {stage} is corrupt or gone: `thenwhat rerun {stage}` rebuilds it."
            )
        return self._manifests.setdefault(result, manifest)

    @property
    def recorded_artifact(self) -> str | None:
        """In a rerun, the id that the current stage had in the run that it redoes."""
        return self._entry.artifact

    def is_forced(self, stage: str) -> bool:
        """Whether the current stage must be rebuilt, even if its artifact is intact."""
        return self.forced_stage == stage or self._entry.afresh

    def is_outdated(self, stage: str) -> bool:
        """Whether this repairs an old run, which must not take names back from a newer one."""
        newest = runs.newest_with(self.store, stage) if self.record.redoes else None
        return newest is not None and newest.origin > self.record.origin

    def shard_cache(self, key: ArtifactKey, model: object = None) -> ShardCache:
        redone_by = self.record.id if key.stage == self.forced_stage else None
        return ShardCache(self.store, key, model, redone_by)

    def _reusable(self, key: ArtifactKey) -> Manifest | None:
        return None if self.is_forced(key.stage) else artifacts.find(self.store, key)

    def _finish(self, manifest: Manifest) -> Manifest:
        self._entry.artifact, self._entry.result = manifest.artifact, manifest.reference()
        self._entry.afresh = False
        self._manifests[manifest.reference()] = manifest
        return manifest

    def _mark_dependants(self) -> None:
        """Mark as pending the later stages, kept from another run, whose inputs have changed."""
        stages, changed = self.record.stages, {self._entry.stage}
        for entry in stages[stages.index(self._entry) + 1 :]:
            if entry.result and not entry.inherited:
                current = {other.result.digest for other in stages if other.result}
                manifest = artifacts.try_load(self.store, entry.result)
                inputs = manifest.inputs.values() if manifest else []
                if any(ref.stage in changed and ref.digest not in current for ref in inputs):
                    entry.state, entry.artifact, entry.result = "pending", None, None
                    changed.add(entry.stage)

    def _entry_of(self, stage: str, system: str | None) -> StageRecord:
        return next(entry for entry in self.record.entries(stage) if entry.system == system)

    def _save(self, ended: bool = False) -> None:
        with self._save_lock:
            self.record.pulse = None if ended else Heartbeat.now()
            self.store.replace(runs.record_path(self.record.id), self.record)
