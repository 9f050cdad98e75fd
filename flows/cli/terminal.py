"""Results on standard output, everything else on standard error. Text is never read as markup."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from rich import box
from rich.console import Console
from rich.table import Table

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_WIDTH_OF_A_FILE = 10_000


class Terminal:
    def __init__(self) -> None:
        self.write_to(None, None)

    def write_to(self, results: TextIO | None, messages: TextIO | None) -> None:
        plain: dict[str, Any] = {"markup": False, "highlight": False, "emoji": False}
        self._results = Console(file=results, **plain)
        self.messages = Console(file=messages, stderr=True, **plain)
        if not self._results.is_terminal:
            self._results.width = _WIDTH_OF_A_FILE

    def print(self, text: str = "") -> None:
        self._results.print(_printable(text), soft_wrap=True)

    def note(self, text: str = "") -> None:
        self.messages.print(_printable(text), soft_wrap=True)

    def json(self, rows: Iterable[dict[str, Any]]) -> None:
        for row in rows:
            print(json.dumps(row, default=str), file=self._results.file, flush=True)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for title in header:
            table.add_column(_printable(title), overflow="fold")
        for row in rows:
            table.add_row(*("" if cell is None else _printable(str(cell)) for cell in row))
        self._results.print(table)


def _printable(text: str) -> str:
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


terminal = Terminal()
