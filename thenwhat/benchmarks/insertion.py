"""Insertion: rank the positions for an event that was removed from a CaTeRS chain."""

from itertools import product

from thenwhat.benchmarks import caters
from thenwhat.benchmarks.base import BY_LENGTH, BenchmarkSpec, PublishedScores, TableLayout
from thenwhat.benchmarks.papers import TEMPORALBART
from thenwhat.benchmarks.tasks import INSERTION
from thenwhat.examples import remove_one_event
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
SPECS = (
    BenchmarkSpec(
        "insertion",
        caters.DATASET,
        INSERTION,
        needs=Capability.INSERT,
        examples=remove_one_event,
        tables=(_TABLE,),
        runs_by_default=True,
    ),
)
