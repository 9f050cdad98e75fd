"""Terminal output: results on stdout, everything else on stderr. Text is never read as markup."""

import json
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_WIDTH_WHEN_REDIRECTED = 10_000  # so that no row is wrapped


class Terminal:
    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._last_note = time.monotonic()
        self.write_to(None, None)

    def write_to(self, results: TextIO | None, messages: TextIO | None) -> None:
        """Redirect the two streams. None is the process's own stdout or stderr."""
        plain: dict[str, Any] = {"markup": False, "highlight": False, "emoji": False}
        self._results = Console(file=results, **plain)
        self.messages = Console(file=messages, stderr=True, **plain)
        if not self._results.is_terminal:
            self._results.width = _WIDTH_WHEN_REDIRECTED

    def print(self, text: str = "") -> None:
        with self._bar_hidden():
            self._results.print(_printable(text), soft_wrap=True)

    def note(self, text: str = "") -> None:
        self._last_note = time.monotonic()
        self.messages.print(_printable(text), soft_wrap=True)

    def json(self, rows: Iterable[dict[str, Any]]) -> None:
        with self._bar_hidden():
            for row in rows:
                print(json.dumps(row, default=str), file=self._results.file, flush=True)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for title in header:
            table.add_column(_printable(title), overflow="fold")
        for row in rows:
            table.add_row(*("" if cell is None else _printable(str(cell)) for cell in row))
        with self._bar_hidden():
            self._results.print(table)

    def seconds_silent(self) -> float:
        return time.monotonic() - self._last_note

    @contextmanager
    def showing(self, bar: Progress) -> Iterator[None]:
        """Draw a progress bar below the messages, if they go to a terminal that can redraw."""
        if not self.messages.is_interactive:
            yield
            return
        self._bar = bar
        try:
            with bar:
                yield
        finally:
            self._bar = None

    @contextmanager
    def _bar_hidden(self) -> Iterator[None]:
        """Rich keeps a bar clear of its own stream only, and both may go to one screen."""
        if self._bar:
            self._bar.stop()
        yield
        if self._bar:
            self._bar.start()


def _printable(text: str) -> str:
    return _CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text)


terminal = Terminal()
