"""A run under way: it reuses or builds each stage's artifact, and keeps the run's record."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from storage import artifacts
from storage.artifacts import Recipe
from storage.pool import Pool
from storage.records import File, Manifest, Output
from storage.runs import HEARTBEAT_SECONDS, RunRecord
from storage.store import Store
from tasks.cluster import Cluster
from tasks.display import current_display
from thenwhat.errors import describe


class ShardJob(NamedTuple):
    pool: Pool
    shard: File
    work: Callable[[Store, File], Output]  # must pickle, and be a function of the shard alone

    def result(self) -> Output:
        make = partial(self.work, self.pool.store, self.shard)
        return self.pool.find_or_make(self.shard.digest, make)

    def run(self) -> int:
        """The worker puts the result in the pool itself, so it outlives a driver that dies."""
        self.result()
        return self.shard.rows


class Run:
    def __init__(self, store: Store, record: RunRecord, cluster: Cluster) -> None:
        self.store = store
        self.record = record
        self.cluster = cluster
        self.display = current_display.get()
        self._saving = threading.Lock()

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        stopped = threading.Event()

        def beat() -> None:
            while not stopped.wait(HEARTBEAT_SECONDS):
                self._save()

        self._save()
        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            stopped.set()
            self._save()

    def materialise(
        self, recipe: Recipe, build: Callable[[], Output], system: str | None = None
    ) -> Manifest:
        """The store alone decides whether `build` has to run."""
        entry = next(e for e in self.record.stages if (e.stage, e.system) == (recipe.stage, system))
        entry.state, entry.artifact, entry.error = "running", recipe.artifact, None
        self._save()
        manifest = None
        try:
            if manifest := artifacts.find(self.store, recipe):
                entry.state = "reused"
            else:
                started = time.monotonic()
                output = build()
                manifest = artifacts.publish(self.store, recipe, output, time.monotonic() - started)
                entry.state = "built"
            entry.result = manifest.reference()
            return manifest
        except BaseException as error:
            entry.state, entry.error = "failed", describe(error)
            raise
        finally:
            self._save()
            self.display.stage_ended(entry, manifest)

    def over_shards(
        self,
        label: str,
        jobs: Sequence[ShardJob],
        on_ray: bool = False,
        most_workers: int | None = None,
    ) -> Output:
        """Do the jobs that the pool has no result for, and merge all results in the jobs' order."""
        missing = [job for job in jobs if not job.pool.find(job.shard.digest)]
        if missing:
            total = sum(job.shard.rows for job in jobs)
            done = total - sum(job.shard.rows for job in missing)
            with self.display.progress(label, total, done) as show:
                work = [job.run for job in missing]
                here = (run() for run in work)
                for rows in self.cluster.run_all(work, most_workers) if on_ray else here:
                    done += rows
                    show(done)
        return Output.merge(job.result() for job in jobs)

    def _save(self) -> None:
        with self._saving:
            self.record.save(self.store)
