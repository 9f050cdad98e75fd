"""Insertion: rank the positions for an event that was removed from a CaTeRS chain."""

from itertools import product

from thenwhat.benchmarks import caters
from thenwhat.benchmarks.base import (
    BY_LENGTH,
    BenchmarkSpec,
    PublishedScores,
    TableLayout,
    by_length,
)
from thenwhat.benchmarks.papers import TEMPORALBART
from thenwhat.benchmarks.tasks import INSERTION
from thenwhat.examples import Row, remove_one_event
from thenwhat.protocols import Capability

_METRICS = ("exact_match", "top_2")
_PUBLISHED = PublishedScores(
    paper=TEMPORALBART,
    note="The paper has 842 chains, 60% of 3 or more events. Its GPT-2 is gpt2-medium.",
    columns=list(product(BY_LENGTH, _METRICS)),
    by_system={
        "random": [34.1, 69.5, 23.7, 48.7],
        "haqae": [37.1, 71.9, 28.7, 53.2],
        "gpt2": [35.2, 68.4, 22.6, 48.2],
        "infilling-gpt2": [38.8, 73.5, 26.3, 55.4],
        "temporalbart": [57.7, 83.3, 48.2, 70.6],
        "temporalbart-indexed": [58.4, 87.4, 50.9, 77.4],
        "temporalbart-indexed-no-deletion": [42.4, 73.0, 29.8, 53.8],
    },
)
_TABLE = TableLayout(
    "Placing an unseen event",
    "insertion",
    subsets=BY_LENGTH,
    metrics=_METRICS,
    caption="One event is taken out of a CaTeRS chain. How often is its place ranked first, "
    "or among the first two?",
    number="Table 3",
    published=_PUBLISHED,
)
_BY_PLACE_TABLE = TableLayout(
    "Placing an unseen event, by its true place",
    "insertion",
    subsets=("first", "middle", "last"),
    metrics=_METRICS,
    caption="The same examples, by where the event belongs. A model that always answers last is "
    "right on all of Last and on none of the others. Middle is neither first nor last.",
    is_secondary=True,
)


def _by_length_and_place(row: Row) -> list[str]:
    [position] = row["gold"]
    place = {0: "first", row["length"] - 1: "last"}.get(position, "middle")
    return [*by_length(row), place]


SPECS = (
    BenchmarkSpec(
        "insertion",
        caters.DATASET,
        INSERTION,
        needs=Capability.INSERT,
        examples=remove_one_event,
        subsets=_by_length_and_place,
        tables=(_TABLE, _BY_PLACE_TABLE),
        runs_by_default=True,
    ),
)
