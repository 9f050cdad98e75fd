"""Lay scores out as tables, which the HTML, Markdown and LaTeX templates then render."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, product
from statistics import fmean
from typing import Any, NamedTuple

from tasks.evaluate.timelines import TIMELINE_SYSTEMS
from thenwhat.benchmarks import BENCHMARKS, table_layouts
from thenwhat.benchmarks.base import RATED, TableLayout, title_of
from thenwhat.models import HEURISTICS, report_order

_NO_MODEL = "No model"
_SETTINGS = {_NO_MODEL: _NO_MODEL, "zero-shot": "Zero-shot", "in-domain": "In-domain"}
Score = Mapping[str, Any]
_Key = tuple[str, str, str]  # a row's setting, system and run


class Cell(NamedTuple):
    value: str = ""
    interval: str = ""
    undertrained: bool = False
    refused: int = 0

    def __str__(self) -> str:
        interval = f" ({self.interval})" if self.interval else ""
        refused = f", {self.refused:,} refused" if self.refused else ""
        star = "*" if self.undertrained else ""
        return self.value + star + interval + refused


class Column(NamedTuple):
    """One subset and metric: our scores on one set of examples, or the paper's."""

    heading: str
    subset: str
    metric: str
    digits: int
    scores: Sequence[Score] = ()
    examples: str = ""  # their digest, if another column has the same heading
    quoted: Mapping[str, float] | None = None  # by system, if the column is the paper's

    @property
    def size(self) -> str:
        sizes = sorted({score["n"] for score in self.scores})
        shown = dict.fromkeys(f"{n:,}" for n in sizes[:1] + sizes[-1:])
        return f"n={' to '.join(shown)}" if sizes else ""

    @property
    def source(self) -> str:
        if self.quoted:
            return "the paper's"
        details = ", ".join(filter(None, (self.size, self.examples)))
        return f"here ({details})" if details else "here"

    @property
    def chance(self) -> float | None:
        chances = (score.get("chance") for score in self.scores)
        return next((chance for chance in chances if chance is not None), None)

    def chance_cell(self) -> Cell:
        return Cell() if self.chance is None else Cell(self._number(self.chance))

    def score_of(self, row_scores: Sequence[Score]) -> Score | None:
        return next((score for score in row_scores if score in self.scores), None)

    def cell(self, row: "Row") -> Cell:
        if self.quoted and row.is_comparable and row.system in self.quoted:
            return Cell(self._number(self.quoted[row.system]))
        if score := self.score_of(row.scores):
            return Cell(
                self._number(score["value"]),
                f"{self._number(score['low'])}–{self._number(score['high'])}",
                bool(score.get("undertrained")),
                score.get("refused") or 0,
            )
        return Cell()

    def _number(self, value: float) -> str:
        return f"{value:.{self.digits}f}"


class Row(NamedTuple):
    system: str
    cells: list[Cell]
    budget: str = ""
    unchecked: bool = False
    run: str = ""
    scores: Sequence[Score] = ()
    is_comparable: bool = False  # with the paper's row for this system

    @property
    def label(self) -> str:
        return f"{self.system} ({self.run})" if self.run else self.system

    @property
    def name(self) -> str:
        return f"{self.label} †" if self.unchecked else self.label


class Table(NamedTuple):
    layout: TableLayout
    columns: list[Column]
    groups: dict[str, list[Row]]  # by setting
    notes: list[str]
    not_run: str  # the reason, if some or all of it was not

    @property
    def headings(self) -> list[tuple[str, int]]:
        """Each heading, with the number of columns that it spans."""
        spans = groupby(column.heading for column in self.columns)
        return [(heading, len(list(span))) for heading, span in spans]

    @property
    def is_measured(self) -> bool:
        return any(column.scores for column in self.columns)

    @property
    def rows(self) -> list[Row]:
        return [row for rows in self.groups.values() for row in rows]


def tabulate(scores: Sequence[Score], not_run: Mapping[str, str] | None = None) -> list[Table]:
    """Put every score in some table. `not_run` explains each benchmark that has none."""
    scores = [score for score in scores if score.get("value") is not None]
    reasons = not_run or {}
    tables = []
    for layout in _layouts(scores, reasons):
        cells = _cells(layout)
        table_scores = [score for score in scores if _cell(score) in cells]
        reason = _why_not_run(layout, scores, reasons)
        if table_scores or (not layout.is_secondary and (layout.number or reason)):
            tables.append(_table(layout, table_scores, reason))
    return tables


def system_order(system: str) -> tuple[int, str]:
    order = [*report_order(), *TIMELINE_SYSTEMS]
    return (order.index(system) if system in order else len(order)), system


def ratings_as_scores(ratings: Sequence[Score], scores: Sequence[Score], sheet: str) -> list[Score]:
    """Give each mean rating the setting and budget of the system that generated the events."""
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
    by_subset = (reasons.get(f"{layout.benchmark}/{subset}") for subset in layout.subsets)
    subset_reason = next(filter(None, by_subset), "")
    if any(score["benchmark"] == layout.benchmark for score in scores):
        return subset_reason
    return reasons.get(layout.benchmark, subset_reason)


def _cell(score: Score) -> tuple[Any, ...]:
    return score["benchmark"], score["subset"], score["metric"]


def _cells(layout: TableLayout) -> set[tuple[str, ...]]:
    return set(product([layout.benchmark], layout.subsets, layout.metrics))


def _layouts(scores: Sequence[Score], not_run: Mapping[str, str]) -> Iterator[TableLayout]:
    """The declared tables, then a plain one for each benchmark that has scores in none."""
    layouts = table_layouts()
    yield from layouts
    untabulated = {_cell(score) for score in scores}.difference(*map(_cells, layouts))
    unknown = not_run.keys() - BENCHMARKS.keys() - {layout.benchmark for layout in layouts}
    for benchmark in sorted({cell[0] for cell in untabulated} | unknown):
        benchmark_cells = sorted(
            (cell for cell in untabulated if cell[0] == benchmark), key=lambda c: c[::-1]
        )
        subsets = sorted(
            {cell[1] for cell in benchmark_cells}, key=lambda name: (name != "all", name)
        )
        metrics = dict.fromkeys(cell[2] for cell in benchmark_cells)
        yield TableLayout(benchmark, benchmark, tuple(subsets), tuple(metrics))


def _table(layout: TableLayout, scores: Sequence[Score], not_run: str) -> Table:
    columns = list(_columns(layout, scores))
    # The paper's rows stand under their own setting, even if ours has another.
    paper_setting = layout.published.paper.setting if layout.published else ""
    keys = {_key(score) for score in scores}
    quoted = {system for column in columns for system in column.quoted or ()}
    paper_keys = {_paper_key(system, paper_setting, keys) for system in quoted}
    keys |= paper_keys
    if subset := layout.only_systems_in:
        kept = {*layout.controls, *(s["system"] for s in scores if s["subset"] == subset)}
        kept.update(layout.published.scores(subset, layout.metrics[0]) if layout.published else ())
        keys = {key for key in keys if key[1] in kept}
    groups: dict[str, list[Row]] = {title: [] for title in _SETTINGS.values()}
    if any(column.chance is not None for column in columns):
        groups[_NO_MODEL].append(Row("Chance", [column.chance_cell() for column in columns]))
    for setting, system, run in sorted(keys, key=lambda key: (system_order(key[1]), key[2])):
        row_scores = [score for score in scores if _key(score) == (setting, system, run)]
        row = Row(
            system,
            cells=[],
            budget=_budget(row_scores),
            unchecked=any(score.get("unchecked") for score in row_scores),
            run=run,
            scores=row_scores,
            is_comparable=(setting, system, run) in paper_keys,
        )
        row.cells.extend(column.cell(row) for column in columns)
        groups.setdefault(_SETTINGS.get(setting, setting), []).append(row)
    groups = {title: rows for title, rows in groups.items() if rows}
    table = Table(layout, columns, groups, [], not_run)
    return table._replace(notes=list(_notes(table)))


def _columns(layout: TableLayout, scores: Sequence[Score]) -> Iterator[Column]:
    for subset, metric in product(layout.subsets, layout.metrics):
        heading, digits = _heading(layout, subset, metric), 2 if subset == RATED else 1
        column = Column(heading, subset, metric, digits)
        matching = [s for s in scores if (s["subset"], s["metric"]) == (subset, metric)]
        sizes = {score["examples"]: score["n"] for score in matching}
        digests = sorted(sizes, key=lambda digest: (-sizes[digest], digest))
        for digest in digests or [""]:
            yield column._replace(
                scores=[score for score in matching if score["examples"] == digest],
                examples=digest[:8] if len(digests) > 1 else "",
            )
        if layout.published and (quoted := layout.published.scores(subset, metric)):
            yield column._replace(quoted=quoted)


def _heading(layout: TableLayout, subset: str, metric: str) -> str:
    subset, metric = (layout.headings.get(name) or title_of(name) for name in (subset, metric))
    if len(layout.subsets) == 1:
        return metric
    # A table without a caption has only its headings to name the metric.
    return subset if len(layout.metrics) == 1 and layout.caption else f"{subset}: {metric}"


def _budget(row: Sequence[Score]) -> str:
    """The row's training budget and speed, and its decoding, which can matter as much."""
    if (first := next((score for score in row if score.get("budget")), None)) is None:
        return ""
    minutes = f", {first['minutes']:,.0f} min" if (first.get("minutes") or 0) >= 1 else ""
    decodings = " and ".join(dict.fromkeys(s["decoding"] for s in row if s.get("decoding")))
    times = [score["milliseconds"] for score in row if score.get("milliseconds")]
    latency = f"; {fmean(times):,.0f} ms an answer" if times else ""
    decoded = f"; decoded by {decodings}" if decodings else ""
    return f"{first['budget']}{minutes}{decoded}{latency}"


def _key(score: Score) -> _Key:
    if score["system"] in HEURISTICS:
        return _NO_MODEL, score["system"], ""
    return score["setting"], score["system"], score.get("run") or ""


def _paper_key(system: str, setting: str, keys: Iterable[_Key]) -> _Key:
    """The row for the paper's scores: the system's first run in that setting, or else a new one."""
    unnamed = _key({"system": system, "setting": setting})
    return min((key for key in keys if key[:2] == unnamed[:2]), default=unnamed)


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
