"""A run's progress: bars on a terminal, and a line now and then in a file."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from flows.cli.terminal import terminal
from flows.cli.wording import stage_row
from flows.estimate import Estimate
from storage.records import Manifest
from storage.runs import StageRecord
from tasks.display import Display, outcome

_SECONDS_BETWEEN_LINES = 60


class LiveDisplay(Display):
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json

    @contextmanager
    def progress(self, label: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
        estimate, last_line = Estimate(total, done), time.monotonic()
        bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=16),
            TimeElapsedColumn(),
            TextColumn("{task.fields[state]}"),
            console=terminal.messages,
            disable=not terminal.messages.is_terminal,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        at_first = estimate.describe(done, last_line)
        task = bar.add_task(label, total=total or None, completed=done, state=at_first)

        def show(done: int) -> None:
            nonlocal last_line
            state = estimate.describe(done, time.monotonic())
            bar.update(task, completed=done, state=state)
            if bar.disable and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                terminal.note(f"  {label}: {state}")

        with bar:
            yield show

    def stage_ended(self, entry: StageRecord, manifest: Manifest | None) -> None:
        if self._as_json:
            terminal.json([stage_row(entry, manifest)])
        if manifest:
            terminal.note(outcome(entry, manifest))

    def note(self, message: str) -> None:
        terminal.note(message)
