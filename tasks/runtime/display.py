"""The interface through which stages report progress."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from storage.records import Manifest
from storage.runs import StageRecord


class Display:
    """The default, which shows nothing. The command line sets its own in `current_display`."""

    @contextmanager
    def progress(self, label: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
        """Show a step, with a total of 0 if unknown. Yields a callback for the amount done."""
        yield lambda done: None

    def stage_ended(self, entry: StageRecord, manifest: Manifest | None) -> None:
        pass

    def note(self, message: str) -> None:
        pass


current_display = ContextVar("display", default=Display())  # noqa: B039 (it has no state)


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def summary(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "empty"


def outcome(entry: StageRecord, manifest: Manifest) -> str:
    """The line that a finished stage prints."""
    elapsed = f" in {duration(manifest.seconds)}" if entry.state == "built" else ""
    return f"{entry.label}: {entry.state}{elapsed} ({summary(manifest.counts)})"
