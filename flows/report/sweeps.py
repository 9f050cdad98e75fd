"""A sweep's summary as tables of text, one for each benchmark, subset and metric."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from flows.grid import as_text
from flows.report.figures import SIZE
from flows.report.tables import Score
from thenwhat.benchmarks import BENCHMARKS, HELD_OUT
from thenwhat.benchmarks.papers import LEARNING_CURVE_NOTE, MAIN_PAPER


class SweepTable(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]


class Section(NamedTuple):
    name: str
    tables: list[SweepTable]
    notes: list[str]


def section(name: str, summary: Sequence[Score]) -> Section:
    """A sweep's section of an export. Held-out chains vary by point, so they are a last resort."""
    main = [row for row in summary if _is_main_subset(row)] or summary
    rows = [row for row in main if row["benchmark"] != HELD_OUT] or main
    notes = [f"Budgets: {'; '.join(dict.fromkeys(row['budget'] for row in rows))}."]
    if any(row["undertrained"] for row in rows):
        notes.append("* Undertrained: a run's interval does not lie above chance.")
    if any(SIZE in row["settings"] for row in rows):
        notes.append(f"{MAIN_PAPER.setup} {LEARNING_CURVE_NOTE}")
    return Section(name, sweep_tables(rows), notes)


def _is_main_subset(row: Score) -> bool:
    spec = BENCHMARKS.get(f"{row['benchmark']}/{row['subset']}")
    return row["subset"] == "all" or (spec is not None and not spec.is_variant)


def sweep_tables(summary: Sequence[Score]) -> list[SweepTable]:
    keys = list(dict.fromkeys(key for row in summary for key in row["settings"]))
    lines = defaultdict(list)
    for row in summary:
        spread = "" if row["spread"] is None else f" ± {row['spread']:.1f}"
        star = "*" if row["undertrained"] else ""
        lines[f"{row['benchmark']}, {row['subset']}: {row['metric']}"].append(
            [
                *(as_text(row["settings"].get(key, "")) for key in keys),
                f"{row['training_chains']:,}" if row["training_chains"] else "",
                row["system"],
                row["setting"],
                f"{row['mean']:.1f}{spread}{star}",
                str(row["runs"]),
            ]
        )
    headings = [*keys, "chains", "system", "setting", "score", "runs"]
    return [SweepTable(title, headings, rows) for title, rows in lines.items()]
