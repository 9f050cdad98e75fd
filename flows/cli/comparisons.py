"""Paired differences in the terminal: between two versions, or between the systems of one."""

from typing import Any

from flows.cli.terminal import terminal
from storage.names import Version
from storage.store import Store
from tasks.scoring import against, compare

_CELL = ("benchmark", "system", "subset", "metric")
_PAIRED = "Each difference has the 95% interval of a paired bootstrap\n"


def show_comparison(store: Store, before: Version, after: Version, as_json: bool) -> None:
    rows = list(compare(store, before, after))
    if as_json:
        terminal.json(rows)
        return
    terminal.print(_PAIRED)
    terminal.table(
        [*_CELL, before.name, after.name, "difference"],
        (
            [
                *(row[key] for key in _CELL),
                *(None if row[key] is None else f"{row[key]:.1f}" for key in ("before", "after")),
                _difference(row),
            ]
            for row in sorted(rows, key=lambda row: row["benchmark"])
        ),
    )


def show_gains(store: Store, version: Version, other: str, as_json: bool) -> None:
    rows = sorted(against(store, version, other), key=lambda row: row["benchmark"])
    if as_json:
        terminal.json(rows)
        return
    terminal.print(_PAIRED)
    lines = ([*(row[key] for key in _CELL), _difference(row)] for row in rows)
    terminal.table([*_CELL, f"above {other}"], lines)


def _difference(row: dict[str, Any]) -> str:
    if row["difference"] is not None:
        return f"{row['difference']:+.1f} ({row['low']:+.1f} to {row['high']:+.1f})"
    return "" if None in (row["before"], row["after"]) else "other examples"
