"""Mirror a run's progress and notes in the Prefect UI."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import cast
from uuid import UUID

from prefect import get_run_logger
from prefect.artifacts import create_progress_artifact, update_progress_artifact

from flows.progress import describe_progress, silent_progress
from storage.leases import logging_errors
from storage.records import Manifest
from storage.runs import StageRecord
from tasks.runtime.display import Display, current_display, outcome

_SECONDS_BETWEEN_UPDATES = 5


class _PrefectDisplay(Display):
    def __init__(self, inner: Display) -> None:
        self._inner = inner

    @contextmanager
    def progress(self, label: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
        artifact_id: UUID | None = None
        key = re.sub("[^a-z0-9]+", "-", label.lower())  # all that Prefect allows in a key
        tracker, published_at = silent_progress(), 0.0
        task_id = tracker.add_task(label, total=total, completed=done)

        def publish() -> None:
            nonlocal artifact_id, published_at
            published_at = time.monotonic()
            [task] = tracker.tasks
            percent, text = task.percentage, describe_progress(task)
            with logging_errors():
                if artifact_id:
                    update_progress_artifact(artifact_id, percent, text)
                else:
                    artifact_id = cast(UUID, create_progress_artifact(percent, key, text))

        def show(done: int) -> None:
            show_inner(done)
            tracker.update(task_id, completed=done)
            if total and time.monotonic() - published_at > _SECONDS_BETWEEN_UPDATES:
                publish()

        with self._inner.progress(label, total, done) as show_inner:
            if total:
                publish()  # the first result may be minutes away
            yield show
        if total:
            tracker.update(task_id, completed=total)
            publish()

    def stage_ended(self, entry: StageRecord, manifest: Manifest | None) -> None:
        self._inner.stage_ended(entry, manifest)
        if manifest:
            get_run_logger().info("%s", outcome(entry, manifest))

    def note(self, message: str) -> None:
        self._inner.note(message)
        get_run_logger().info("%s", message)


@contextmanager
def also_in_prefect() -> Iterator[None]:
    token = current_display.set(_PrefectDisplay(current_display.get()))
    try:
        yield
    finally:
        current_display.reset(token)
