"""Scores as tables of text, which the page, Markdown and LaTeX each only have to draw."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, product
from statistics import fmean
from typing import Any, NamedTuple

from thenwhat.benchmarks import BENCHMARKS, table_layouts
from thenwhat.benchmarks.base import RATED, TableLayout, title_of
from thenwhat.models import PROMPTED, RANKERS, STUDENT, TEXT_ORDER

# MERGED A table's columns: ours, one for each set of examples, and the paper's beside them.
Score = Mapping[str, Any]


class Cell(NamedTuple):
    value: str = ""
    interval: str = ""
    undertrained: bool = False
    refused: int = 0

    def __str__(self) -> str:
        interval = f" ({self.interval})" if self.interval else ""
        refused = f", {self.refused:,} refused" if self.refused else ""
        return self.value + "*" * self.undertrained + interval + refused


class Column(NamedTuple):
    heading: str
    digits: int
    scores: Sequence[Score] = ()
    examples: str = ""  # their digest, if the heading has other examples too
    quoted: Mapping[str, float] | None = None  # by system, if the column is the paper's

    @property
    def size(self) -> str:
        sizes = sorted({score["n"] for score in self.scores})
        shown = dict.fromkeys(f"{n:,}" for n in sizes[:1] + sizes[-1:])
        return f"n={' to '.join(shown)}" if sizes else ""

    @property
    def source(self) -> str:
        known = ", ".join(filter(None, (self.size, self.examples)))
        return "the paper's" if self.quoted else f"here ({known})" if known else "here"

    @property
    def chance(self) -> str:
        for score in self.scores:
            if (chance := score.get("chance")) is not None:
                return self._number(chance)
        return ""

    def cell(self, system: str, own: Sequence[Score], has_the_papers_setting: bool) -> Cell:
        """`own` is all the scores of the row."""
        if self.quoted and has_the_papers_setting and system in self.quoted:
            return Cell(self._number(self.quoted[system]))
        if score := next((score for score in own if score in self.scores), None):
            return Cell(
                self._number(score["value"]),
                f"{self._number(score['low'])}–{self._number(score['high'])}",
                bool(score.get("undertrained")),
                score.get("refused") or 0,
            )
        return Cell()

    def _number(self, value: float) -> str:
        return f"{value:.{self.digits}f}"


def columns_of(layout: TableLayout, scores: Sequence[Score]) -> Iterator[Column]:
    for subset, metric in product(layout.subsets, layout.metrics):
        heading, digits = _heading(layout, subset, metric), 2 if subset == RATED else 1
        own = [score for score in scores if (score["subset"], score["metric"]) == (subset, metric)]
        digests = sorted({score["examples"] for score in own})
        for digest in digests or [""]:
            alike = [score for score in own if score["examples"] == digest]
            yield Column(heading, digits, alike, digest[:8] if len(digests) > 1 else "")
        if layout.published and (quoted := layout.published.scores(subset, metric)):
            yield Column(heading, digits, quoted=quoted)


def _heading(layout: TableLayout, subset: str, metric: str) -> str:
    subset, metric = (layout.headings.get(name) or title_of(name) for name in (subset, metric))
    if len(layout.subsets) == 1:
        return metric
    # A table without a caption has only its headings to name the metric.
    return subset if len(layout.metrics) == 1 and layout.caption else f"{subset}: {metric}"


# MERGED The order of systems in the report.
WITHOUT_A_MODEL = ("random", "unchanged-input", "majority", TEXT_ORDER)
SYSTEMS = (
    *WITHOUT_A_MODEL,
    *("pairwise-ssvm", "pointer", "haqae", "gpt2", "gpt2-large", "infilling-gpt2"),
    *("temporalbart", "temporalbart-indexed", "temporalbart-indexed-no-deletion", "large"),
    *(PROMPTED, *RANKERS, STUDENT),
)


def system_order(system: str) -> tuple[int, str]:
    return (SYSTEMS.index(system) if system in SYSTEMS else len(SYSTEMS)), system


_NO_MODEL = "No model"
_SETTINGS = {_NO_MODEL: _NO_MODEL, "zero-shot": "Zero-shot", "in-domain": "In-domain"}


class Row(NamedTuple):
    system: str
    cells: list[Cell]
    budget: str = ""
    unchecked: bool = False
    run: str = ""

    @property
    def label(self) -> str:
        return f"{self.system} ({self.run})" if self.run else self.system

    @property
    def name(self) -> str:
        return self.label + " †" * self.unchecked


class Table(NamedTuple):
    layout: TableLayout
    columns: list[Column]
    groups: dict[str, list[Row]]  # by setting
    notes: list[str]
    not_run: str  # why, if it was not

    @property
    def headings(self) -> list[tuple[str, int]]:
        """Each with the number of columns under it."""
        return [(one, len([*own])) for one, own in groupby(c.heading for c in self.columns)]

    @property
    def rows(self) -> list[Row]:
        return [row for rows in self.groups.values() for row in rows]


def tabulate(scores: Sequence[Score], not_run: Mapping[str, str] | None = None) -> list[Table]:
    """Every score is in some table. `not_run` explains a benchmark that has none."""
    scores = [score for score in scores if score.get("value") is not None]
    reasons = not_run or {}
    tables = []
    for layout in _layouts(scores, reasons):
        own = [score for score in scores if _cell(score) in _cells(layout)]
        why = _why_not_run(layout, scores, reasons)
        if own or (not layout.is_secondary and (layout.number or why)):
            tables.append(_table(layout, own, why))
    return tables


def ratings_as_scores(ratings: Sequence[Score], scores: Sequence[Score], sheet: str) -> list[Score]:
    """Each takes the setting and budget of the system that wrote the events."""
    writers = {score["system"]: score for score in scores if score["benchmark"] == "infilling"}
    return [
        {
            **{key: writers[row["system"]][key] for key in ("setting", "budget", "unchecked")},
            **row,
            "benchmark": "infilling",
            "subset": RATED,
            "examples": sheet,
        }
        for row in ratings
    ]


def _why_not_run(layout: TableLayout, scores: Sequence[Score], reasons: Mapping[str, str]) -> str:
    if RATED in layout.subsets:
        return ""
    apart = (reasons.get(f"{layout.benchmark}/{subset}") for subset in layout.subsets)
    of_a_subset = next(filter(None, apart), "")
    if any(score["benchmark"] == layout.benchmark for score in scores):
        return of_a_subset
    return reasons.get(layout.benchmark, of_a_subset)


def _cell(score: Score) -> tuple[Any, ...]:
    return score["benchmark"], score["subset"], score["metric"]


def _cells(layout: TableLayout) -> set[tuple[str, ...]]:
    return set(product([layout.benchmark], layout.subsets, layout.metrics))


def _layouts(scores: Sequence[Score], not_run: Mapping[str, str]) -> Iterator[TableLayout]:
    layouts = table_layouts()
    yield from layouts
    rest = {*map(_cell, scores)}.difference(*map(_cells, layouts))
    unknown = not_run.keys() - BENCHMARKS.keys() - {layout.benchmark for layout in layouts}
    for benchmark in sorted({cell[0] for cell in rest} | unknown):
        own = sorted((cell for cell in rest if cell[0] == benchmark), key=lambda c: c[::-1])
        subsets = sorted({cell[1] for cell in own}, key=lambda name: (name != "all", name))
        metrics = dict.fromkeys(cell[2] for cell in own)
        yield TableLayout(benchmark, benchmark, tuple(subsets), tuple(metrics))


def _table(layout: TableLayout, scores: Sequence[Score], not_run: str) -> Table:
    columns = [*columns_of(layout, scores)]
    # The paper's rows stand under their own setting, even if ours has another.
    theirs = layout.published.paper.setting if layout.published else ""
    keys = {*map(_key, scores)}
    quoted = {system for column in columns for system in column.quoted or ()}
    keys |= {_key({"system": system, "setting": theirs}) for system in quoted}
    if subset := layout.only_systems_in:
        kept = {*layout.controls, *(s["system"] for s in scores if s["subset"] == subset)}
        kept.update(layout.published.scores(subset, layout.metrics[0]) if layout.published else ())
        keys = {key for key in keys if key[1] in kept}
    groups: dict[str, list[Row]] = {title: [] for title in _SETTINGS.values()}
    if any(column.chance for column in columns):
        groups[_NO_MODEL].append(Row("Chance", [Cell(column.chance) for column in columns]))
    for setting, system, run in sorted(keys, key=lambda key: (system_order(key[1]), key[2])):
        own = [score for score in scores if _key(score) == (setting, system, run)]
        is_beside_the_papers = setting in (theirs, _NO_MODEL) and not run
        cells = [column.cell(system, own, is_beside_the_papers) for column in columns]
        row = Row(system, cells, _budget(own), any(score.get("unchecked") for score in own), run)
        groups.setdefault(_SETTINGS.get(setting, setting), []).append(row)
    groups = {title: rows for title, rows in groups.items() if rows}
    table = Table(layout, columns, groups, [], not_run)
    return table._replace(notes=[*_notes(table)])


def _budget(row: Sequence[Score]) -> str:
    """With the decoding, which can matter as much as the model."""
    if (first := next((score for score in row if score.get("budget")), None)) is None:
        return ""
    minutes = f", {first['minutes']:,.0f} min" if (first.get("minutes") or 0) >= 1 else ""
    decodings = " and ".join(dict.fromkeys(s["decoding"] for s in row if s.get("decoding")))
    times = [score["milliseconds"] for score in row if score.get("milliseconds")]
    pace = f"; {fmean(times):,.0f} ms an answer" if times else ""
    return first["budget"] + minutes + (decodings and f"; decoded by {decodings}") + pace


def _key(score: Score) -> tuple[str, str, str]:
    """A row's setting, system and run."""
    if score["system"] in WITHOUT_A_MODEL:
        return _NO_MODEL, score["system"], ""
    return score["setting"], score["system"], score.get("run") or ""


def _notes(table: Table) -> Iterator[str]:
    cells = [cell for row in table.rows for cell in row.cells]
    if any(column.examples for column in table.columns):
        yield "Columns with different digests are on different examples, and do not compare."
    if any(cell.undertrained for cell in cells):
        yield "* Undertrained: the interval does not lie above chance."
    if any(row.unchecked for row in table.rows):
        yield "† Unchecked: this run did not look for the benchmark's stories in its training text."
    if any(cell.refused for cell in cells):
        yield (
            "Refused examples are those that a model could not read, or whose answer was cut off "
            "at prompted.max_tokens. They count as wrong."
        )
    published = table.layout.published
    if published and any(column.quoted for column in table.columns):
        yield f"{published.paper.setup} {published.note}"
