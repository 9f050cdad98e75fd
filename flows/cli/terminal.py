"""Results on standard output, everything else on standard error. Text is never read as markup."""

import json
import re
import shlex
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from flows.cli.options import DEFAULT_STORE
from flows.estimate import Estimate
from storage import runs
from storage.records import Manifest
from storage.runs import RunRecord, StageRecord
from storage.store import Store
from tasks.runtime.display import Display, outcome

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


# MERGED How stages, scores and commands read in the terminal.
def store_option(store: Store) -> str:
    return "" if store.root == Store(DEFAULT_STORE).root else f" --store {shlex.quote(store.root)}"


def rerun_command(store: Store, stage: str, run_id: str) -> str:
    which = "" if run_id == runs.find_run(store).id else f" --run {run_id}"
    return f"thenwhat rerun {stage}{which}{store_option(store)}"


def command_to_go_on(store: Store, run: RunRecord) -> str | None:
    unfinished = run.first_unfinished() or (run.stages[-1] if run.error else None)
    if unfinished is None or run.is_live():
        return None
    return f"{rerun_command(store, unfinished.stage, run.id)} --onward"


def stage_row(entry: StageRecord, manifest: Manifest | None) -> dict[str, Any]:
    made = manifest.model_dump(include={"counts", "drops", "seconds", "commit"}) if manifest else {}
    return {**entry.model_dump(exclude={"result", "inherited", "afresh"}), **made}


# MERGED A run's progress: bars on a terminal, and a line now and then in a file.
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
