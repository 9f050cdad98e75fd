"""The charts that open the report: this run's scores and intervals, beside chance and the paper."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from flows.report.charts import round_ticks
from flows.report.tables import Column, Table
from thenwhat.benchmarks.base import TableLayout, title_of


class ChartRow(NamedTuple):
    label: str
    value: float | None = None  # None in a row that only quotes the paper
    low: float = 0
    high: float = 0
    published: float | None = None
    is_baseline: bool = False
    undertrained: bool = False


class ScoreChart(NamedTuple):
    """One column of a table, as a dot and an interval for each system."""

    layout: TableLayout
    measure: str
    digits: int
    chance: float | None
    rows: list[ChartRow]
    ticks: dict[float, str]

    def x(self, value: float) -> str:
        low, high = min(self.ticks), max(self.ticks)
        return f"{(value - low) / (high - low):.1%}"

    def number(self, value: float) -> str:
        return f"{value:.{self.digits}f}"


def score_charts(tables: Iterable[Table]) -> list[ScoreChart]:
    """A chart for each measured benchmark. Other protocols and metrics are left to the tables."""
    charts: dict[tuple[str, ...], ScoreChart] = {}
    for table in tables:
        layout = table.layout
        key = (layout.benchmark, *layout.subsets)
        is_main = not (layout.is_secondary or layout.only_systems_in)
        if table.is_measured and is_main and key not in charts:
            charts[key] = _chart(table)
    return list(charts.values())


def _chart(table: Table) -> ScoreChart:
    layout = table.layout
    measured = [column for column in table.columns if column.scores]
    column = next((c for c in measured if c.metric == layout.chart_metric), measured[0])
    # The models' setting goes in the subtitle if they share one, and otherwise in their labels.
    settings = {score["setting"] for score in column.scores if score.get("budget")}
    rows = list(_rows(table, column, label_setting=len(settings) > 1))
    values = [x for row in rows if row.value is not None for x in (row.low, row.value, row.high)]
    values += [x for x in (column.chance, *(row.published for row in rows)) if x is not None]
    measure = [layout.headings.get(column.metric) or title_of(column.metric), column.size]
    if len(layout.subsets) > 1 and column.subset != "all":
        measure.insert(1, title_of(column.subset).lower())
    if len(settings) == 1:
        measure += settings
    ticks = round_ticks(values)
    return ScoreChart(layout, ", ".join(measure), column.digits, column.chance, rows, ticks)


def _rows(table: Table, column: Column, label_setting: bool) -> Iterator[ChartRow]:
    """Our systems, then the paper's best unless one of ours already stands beside it."""
    published = table.layout.published
    quoted = published.scores(column.subset, column.metric) if published else {}
    compared = set()
    for row in table.rows:
        if (score := column.score_of(row.scores)) is None:
            continue
        if row.is_comparable:
            compared.add(row.system)
        is_in_domain = score["setting"] == "in-domain"
        yield ChartRow(
            f"{row.name}, in-domain" if label_setting and is_in_domain else row.name,
            score["value"],
            score["low"],
            score["high"],
            published=quoted.get(row.system) if row.is_comparable else None,
            is_baseline=not row.budget,
            undertrained=bool(score.get("undertrained")),
        )
    if quoted and (best := max(quoted, key=quoted.__getitem__)) not in compared:
        yield ChartRow(f"The paper's best: {best}", published=quoted[best])
