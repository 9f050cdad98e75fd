"""A table's columns: ours, one for each set of examples, and the paper's beside them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from thenwhat.benchmarks.base import RATED, TableLayout, title_of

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
            # Earlier releases stored none, and had only this metric.
            chance = score.get("chance", 50 if score["metric"] == "pairwise_accuracy" else None)
            if chance is not None:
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
