"""A command's progress: a live bar on a terminal, and a heartbeat line in a log file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.progress import BarColumn, Progress, ProgressColumn, Task, TextColumn, TimeElapsedColumn
from rich.text import Text

from flows.cli.terminal import terminal
from flows.progress import SPEED_WINDOW_SECONDS, describe_progress
from storage.leases import periodically
from storage.records import Manifest
from storage.runs import StageRecord
from tasks.runtime.display import Display, current_display, duration, outcome

# With the polling interval and a busy machine, no silence reaches ten seconds.
_HEARTBEAT_SECONDS = 7.0
_POLL_SECONDS = 0.5


@contextmanager
def live_display(activity: str, as_json: bool = False) -> Iterator["LiveDisplay"]:
    """Show `activity`, or whatever stage or step is running within it, until the block ends."""
    display = LiveDisplay(as_json)
    token = current_display.set(display)
    try:
        with (
            display.progress(activity, 0),
            terminal.showing(display.bar),
            periodically(display.heartbeat, _POLL_SECONDS),
        ):
            yield display
    finally:
        current_display.reset(token)


class LiveDisplay(Display):
    """Steps nest, and only the innermost is shown."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self.bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=16),
            TimeElapsedColumn(),
            _CountColumn(),
            console=terminal.messages,
            speed_estimate_period=SPEED_WINDOW_SECONDS,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    @contextmanager
    def progress(self, label: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
        task_id = self.bar.add_task(label, total=total or None, completed=done, visible=False)
        self._show_innermost()
        try:
            yield lambda done: self.bar.update(task_id, completed=done)
        finally:
            self.bar.remove_task(task_id)
            self._show_innermost()

    def relabel(self, label: str) -> None:
        self.bar.update(self.bar.task_ids[-1], description=label)

    def heartbeat(self) -> None:
        """Where no bar is drawn, break a long silence by saying what is running."""
        if self.bar.live.is_started or terminal.seconds_silent() < _HEARTBEAT_SECONDS:
            return
        task = self.bar.tasks[-1]
        status = describe_progress(task) or f"running for {duration(task.elapsed or 0)}"
        terminal.note(f"  {task.description}: {status}")

    def stage_ended(self, entry: StageRecord, manifest: Manifest | None) -> None:
        if self._as_json:
            terminal.json([stage_row(entry, manifest)])
        if manifest:
            terminal.note(outcome(entry, manifest))

    def note(self, message: str) -> None:
        terminal.note(message)

    def _show_innermost(self) -> None:
        tasks = self.bar.tasks
        for task in tasks:
            task.visible = task is tasks[-1]


def stage_row(entry: StageRecord, manifest: Manifest | None) -> dict[str, Any]:
    """A stage as `--json` prints it."""
    row = entry.model_dump(exclude={"result", "inherited", "afresh"})
    if manifest:
        row |= manifest.model_dump(include={"counts", "drops", "seconds", "commit"})
    return row


class _CountColumn(ProgressColumn):
    def render(self, task: Task) -> Text:
        return Text(describe_progress(task))
