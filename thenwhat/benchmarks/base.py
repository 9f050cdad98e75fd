"""What declares a benchmark: its dataset, its task and metrics, and its tables in the report."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from thenwhat.errors import InputError
from thenwhat.examples import Example, Row, Story
from thenwhat.protocols import Capability
from thenwhat.srl.frames import Labeller

BY_LENGTH = ("all", "3_or_more")
RATED = "rated"  # the subset under which human ratings are tabulated
_TITLES = {
    "3_or_more": "3 or more events",
    "authors_protocol": "Authors' protocol",
    "macro_f1": "Macro-F1",
    "kendalls_tau": "Kendall's tau",
    "invalid": "No order",
    "rouge_l": "ROUGE-L",
}


@dataclass(frozen=True)
class Dataset:
    """Annotated stories in files, and how to read them."""

    name: str  # in stored artifacts. One with a slash cannot clash with a user's file
    folder: str  # under `--data`
    origin: str  # a model trained on one dataset is in-domain on all that share this
    files: Callable[[Path], list[Path]]
    read: Callable[[Path, Labeller, Counter[str]], list[Story]]  # counts its drops by reason
    has_gold_events: bool = False  # so that the tagger only picks each event's verb
    only_when_scored: bool = False  # or else it is kept out of training whenever it is present


@dataclass(frozen=True)
class SyntheticDataset:
    """Stories that are generated or shipped, with nothing to fetch or to keep out of training."""

    name: str
    generate: Callable[[], list[Story]]


class Metric(NamedTuple):
    """A score computed from per-example counts, so that it can be bootstrapped."""

    counts: Callable[[Row], Sequence[float]]
    of_totals: Callable[[NDArray[np.float64]], float]  # from `lowest` to 1
    chance: Callable[[Row], float] | None  # the expected score of a random guess
    lowest: float = 0


class Task(NamedTuple):
    """How a system is queried, and how its answers are scored."""

    name: str
    predict: Callable[[Any, Sequence[Row]], list[Row]]  # a system's answer to each example
    unanswered: Callable[[Row], Row]  # what is recorded for an example that it refuses
    metrics: dict[str, Metric]

    def answers(self, system: object, examples: Sequence[Row]) -> list[Row]:
        """Predict each example. One that is too long for the model is marked as refused."""
        try:
            return [{**answer, "refused": False} for answer in self.predict(system, examples)]
        except InputError:
            if len(examples) == 1:
                return [{**self.unanswered(examples[0]), "refused": True}]
        return [answer for example in examples for answer in self.answers(system, [example])]


def mean_of(value: Callable[[Row], float], chance: Callable[[Row], float] | None = None) -> Metric:
    """A metric that is the mean of a value over the examples."""
    return Metric(lambda row: (value(row), 1), lambda totals: totals[0] / totals[1], chance)


class Paper(NamedTuple):
    citation: str
    setup: str  # how its models were trained
    setting: str  # "zero-shot" or "in-domain"


@dataclass(frozen=True)
class PublishedScores:
    """A paper's scores on one benchmark, which the report quotes beside ours."""

    paper: Paper
    note: str  # how the paper's examples differ from ours
    columns: Sequence[tuple[str, str]]  # each a subset and a metric
    by_system: Mapping[str, Sequence[float]]  # in column order; a row may stop early

    def scores(self, subset: str, metric: str) -> dict[str, float]:
        """One column, by system."""
        return {
            system: score
            for system, row in self.by_system.items()
            for column, score in zip(self.columns, row, strict=False)
            if column == (subset, metric)
        }

    def as_subset(self, name: str) -> Self:
        """Quote the scores on all examples beside another subset of ours."""
        columns = [(name if subset == "all" else subset, metric) for subset, metric in self.columns]
        return replace(self, columns=columns)


@dataclass(frozen=True)
class TableLayout:
    """A table of the report: a row for each system, and a column for each subset and metric."""

    title: str
    benchmark: str
    subsets: tuple[str, ...]
    metrics: tuple[str, ...]
    caption: str = ""
    number: str = ""  # of the same table in the paper
    published: PublishedScores | None = None
    is_secondary: bool = False  # so it is left out until something in it is measured
    headings: Mapping[str, str] = field(default_factory=dict)  # by subset or metric
    # Keep only the systems that have a score in this subset, and those of `controls`.
    only_systems_in: str = ""
    controls: tuple[str, ...] = ()
    chart_metric: str = ""  # for the chart at the top of the report; by default the first


def title_of(name: str) -> str:
    """The default heading of a subset or a metric."""
    return _TITLES.get(name, name.replace("_", " ").capitalize())


def by_length(row: Row) -> list[str]:
    """Score a prediction in `all`, and in `3_or_more` if its chain is that long."""
    return list(BY_LENGTH) if (row.get("length") or len(row["gold"])) >= 3 else ["all"]


def unsplit(_: Row) -> list[str]:
    return ["all"]


@dataclass(frozen=True)
class BenchmarkSpec:
    """Everything that the pipeline and the report know of a benchmark."""

    name: str  # "benchmark", or "benchmark/subset" for a subset that is run separately
    dataset: Dataset | SyntheticDataset
    task: Task
    needs: Capability = Capability.ORDER
    examples: Callable[[Iterable[Example]], Iterator[Example]] = iter  # transforms the dataset's
    subsets: Callable[[Row], list[str]] = by_length  # in which a prediction is scored
    tables: tuple[TableLayout, ...] = ()  # a score that is in none gets a plain table
    training_sets: tuple[Dataset, ...] = ()  # what `thenwhat data chains` offers to train on
    group: str = ""  # a name that selects several specs in `evaluate.benchmarks`
    runs_by_default: bool = False
    # Whether it joins the default benchmarks if its data is there. Those are fixed by stored ids.
    runs_when_present: bool = False
    is_variant: bool = False  # another protocol for a benchmark, left out of summaries
    takes_story_limit: bool = False  # whether `evaluate.stories` applies
    ranks_orders: bool = False  # so exact decoding replaces free generation, as in the paper

    def decoding(self, configured: str) -> str | None:
        """The decoding to use here in place of the configured one, or None if none applies."""
        if self.needs in Capability.INSERT | Capability.INFILL:
            return None
        if Capability.SCORE_TAGS in self.needs:
            return "tags"
        return "exact" if self.ranks_orders and configured == "generate" else configured
