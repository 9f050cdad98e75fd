"""A run's progress and notes in the Prefect UI, as well as wherever they already go."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import cast
from uuid import UUID

from prefect import get_run_logger
from prefect.artifacts import create_progress_artifact, update_progress_artifact

from flows.estimate import Estimate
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
        card: UUID | None = None
        title = re.sub("[^a-z0-9]+", "-", label.lower())  # all that Prefect allows in a key
        estimate, shown_at = Estimate(total, done), 0.0

        def publish(done: int) -> None:
            nonlocal card, shown_at
            shown_at = time.monotonic()
            percent, text = 100 * done / total, estimate.describe(done, shown_at)
            with logging_errors():
                if card:
                    update_progress_artifact(card, percent, text)
                else:
                    card = cast(UUID, create_progress_artifact(percent, title, text))

        def show(done: int) -> None:
            show_inner(done)
            if total and time.monotonic() - shown_at > _SECONDS_BETWEEN_UPDATES:
                publish(done)

        with self._inner.progress(label, total, done) as show_inner:
            if total:
                publish(done)  # the first result may be minutes away
            yield show
        if total:
            publish(total)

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
