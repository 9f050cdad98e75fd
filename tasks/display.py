"""How stages tell whoever is watching what they are doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from storage.records import Manifest
from storage.runs import StageRecord


class Display:
    """Shows nothing. The command line puts its own in `current_display`."""

    @contextmanager
    def progress(self, label: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
        """Yields a function to call with the amount done so far."""
        yield lambda done: None

    def stage_ended(self, entry: StageRecord, manifest: Manifest | None) -> None:
        pass

    def note(self, message: str) -> None:
        pass


current_display = ContextVar("display", default=Display())  # noqa: B039 (it has no state)
