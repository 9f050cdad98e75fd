"""Synthetic events that only their times put in order, following TemporalBART's appendix F."""

import random
from itertools import product

from thenwhat.benchmarks.base import BenchmarkSpec, PublishedScores, SyntheticDataset, TableLayout
from thenwhat.benchmarks.papers import TEMPORALBART
from thenwhat.benchmarks.tasks import EXACT_ORDERING
from thenwhat.examples import Row, Story, one_shuffle
from thenwhat.protocols import Capability
from thenwhat.types import Event

_EXAMPLES = 100
# The paper's figure 9.
_DAILY = [
    Event("went", "Durer went to a supermarket"),
    Event("bought", "Durer bought a book at a shop"),
    Event("took", "Durer took a photo in front of a museum"),
]
_DEATHS = [Event("died", f"{name} died") for name in ("Mary", "John", "Alice")]

# Written out, since `calendar` follows the locale.
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_CLOCK = [(hour, minute) for hour in range(24) for minute in range(60)]

# Every time of each kind, the earliest first.
_TIMES = {
    "year": [f"in {year}" for year in range(1000, 2100)],
    "month": [f"in {month}" for month in _MONTHS.split()],
    "weekday": [f"on {day}" for day in _WEEKDAYS.split()],
    "24-hour": [f"at {hour}:{minute:02}" for hour, minute in _CLOCK],
    "12-hour": [
        f"at {hour % 12 or 12}:{minute:02} {'am' if hour < 12 else 'pm'}" for hour, minute in _CLOCK
    ],
}
KINDS = tuple(_TIMES)


def stories() -> list[Story]:
    return [_story(kind, number) for kind in KINDS for number in range(_EXAMPLES)]


def _story(kind: str, number: int) -> Story:
    name, times = f"{kind}-{number}", _TIMES[kind]
    rng = random.Random(f"timex {name}")
    # Any event may get the earliest time, so that only the times give the order away.
    events = rng.sample(_DEATHS if kind == "year" else _DAILY, 3)
    moments = sorted(rng.sample(range(len(times)), 3))
    chain = [
        Event(event.predicate, f"{event.text} {times[moment]}")
        for event, moment in zip(events, moments, strict=True)
    ]
    return Story(name, " ".join(f"{event.text}." for event in chain), [chain])


def _by_kind(row: Row) -> list[str]:
    return [row["doc_id"].rpartition("-")[0]]


_PUBLISHED = PublishedScores(
    paper=TEMPORALBART,
    note="The paper made up 100 examples of its own for each kind. Its GPT-2 is gpt2-medium.",
    columns=list(product(KINDS, ["exact_match", "pairwise_accuracy"])),
    by_system={
        "random": [26.0, 53.0, 21.0, 51.0, 18.0, 52.0, 18.0, 50.7, 13.0, 52.7],
        "gpt2": [18.0, 49.0, 14.0, 45.3, 18.0, 55.3, 12.0, 43.3, 15.0, 46.7],
        "gpt2-large": [15.0, 47.3, 16.0, 47.7, 19.0, 57.7, 9.0, 41.7, 11.0, 48.7],
        "temporalbart": [93.0, 96.7, 83.0, 88.7, 67.0, 78.0, 88.0, 93.3, 67.0, 78.7],
        "temporalbart-indexed": [81.0, 91.3, 85.0, 90.0, 71.0, 80.7, 84.0, 90.7, 65.0, 78.0],
    },
)
_TABLES = (
    TableLayout(
        "Time expressions: exact match",
        "timex",
        subsets=KINDS,
        metrics=("exact_match",),
        caption="Three events that only their dates or times put in order. How often is the whole "
        "order right?",
        number="Table 6",
        published=_PUBLISHED,
    ),
    TableLayout(
        "Time expressions: pairwise accuracy",
        "timex",
        subsets=KINDS,
        metrics=("pairwise_accuracy",),
        caption="The share of pairs in the true order, on the same examples.",
        number="Table 6",
        published=_PUBLISHED,
    ),
)
SPECS = (
    BenchmarkSpec(
        "timex",
        SyntheticDataset("timex", stories),
        EXACT_ORDERING,
        needs=Capability.ORDER_A_FEW,
        examples=one_shuffle,
        subsets=_by_kind,
        tables=_TABLES,
        runs_by_default=True,
        ranks_orders=True,
    ),
)
