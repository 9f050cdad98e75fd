"""Infilling: generate an event for a gap in a CaTeRS chain."""

from thenwhat.benchmarks import caters
from thenwhat.benchmarks.base import RATED, BenchmarkSpec, PublishedScores, TableLayout, unsplit
from thenwhat.benchmarks.papers import TEMPORALBART
from thenwhat.benchmarks.tasks import INFILLING
from thenwhat.examples import one_gap_per_story
from thenwhat.protocols import Capability

_PUBLISHED = PublishedScores(
    paper=TEMPORALBART,
    note="The paper had 5 raters on Mechanical Turk judge 30 examples. Its GPT-2 is gpt2-medium.",
    columns=[(RATED, "coherence"), (RATED, "temporality")],
    by_system={
        "gpt2": [1.37, 0.57],
        "infilling-gpt2": [1.5, 0.87],
        "temporalbart": [1.43, 1.1],
        "temporalbart-indexed": [1.5, 1.03],
    },
)
_RATINGS_TABLE = TableLayout(
    "Infilling, rated by people",
    "infilling",
    subsets=(RATED,),
    metrics=("grammatical", "coherence", "temporality"),
    caption="The mean of the raters' majority on each written event.",
    number="Table 4",
    published=_PUBLISHED,
    headings={
        "grammatical": "Grammatical, 0 to 1",
        "coherence": "Coherence, 0 to 2",
        "temporality": "Temporality, 0 to 2",
    },
)
_AUTOMATIC_TABLE = TableLayout(
    "Infilling, by automatic measures",
    "infilling",
    subsets=("all",),
    metrics=("rouge_l", "same_verb", "novel"),
    caption="ROUGE-L and same verb compare the written event with the one taken out, and "
    "novel is the share that copy no event of the input. Many events would fit a gap, "
    "so these are no stand-in for ratings, and the paper has none of them.",
)
SPECS = (
    BenchmarkSpec(
        "infilling",
        caters.DATASET,
        INFILLING,
        needs=Capability.INFILL,
        examples=one_gap_per_story,
        subsets=unsplit,
        tables=(_RATINGS_TABLE, _AUTOMATIC_TABLE),
        runs_by_default=True,
    ),
)
