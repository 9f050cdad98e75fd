"""Event order ranking: give each event its place, with the rest of its text as background."""

import math
from collections.abc import Sequence
from itertools import combinations
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from thenwhat.benchmarks.task import Metric, Row, Task, mean_of, shown_scene
from thenwhat.models.protocols import ContextRanker, Orderer, Ranking

_MOST_PLACES = 5


def _predict(system: ContextRanker | Orderer, examples: Sequence[Row]) -> list[Row]:
    scenes = [*map(shown_scene, examples)]
    if isinstance(system, ContextRanker):
        rankings = system.rank_scenes(scenes)
    else:
        orderings = system.order_many([scene.events for scene in scenes])
        rankings = [Ranking.of(one.order, one.omitted) for one in orderings]
    return [_judged(*pair) for pair in zip(examples, rankings, strict=True)]


def _judged(example: Row, ranking: Ranking) -> Row:
    gold = sorted(range(len(example["shown"])), key=example["shown"].__getitem__)
    answer = {"gold": gold, "places": ranking.places, "is_invalid": ranking.is_invalid}
    signs = _signs(answer)
    return {
        **answer,
        "unread": ranking.unread,
        "predicted": [event for event in ranking.order if ranking.places[event] >= 0],
        "pairwise_accuracy": signs.count(1) / len(signs),
    }


def _unanswered(example: Row) -> Row:
    count = len(example["shown"])
    return _judged(example, Ranking.of([*range(count)], omitted=count)._replace(is_invalid=False))


def _given(row: Row) -> list[int]:
    """The place that each event was given, the truly earliest first."""
    return [row["places"][event] for event in row["gold"]]


def _signs(row: Row) -> list[int]:
    """For each pair: 1 if it is in order, 0 if it is tied, and otherwise -1."""
    pairs = combinations(_given(row), 2)
    return [-1 if min(a, b) < 0 else (a < b) - (a > b) for a, b in pairs]


def _accuracy(row: Row) -> float:
    return sum(true == given for true, given in enumerate(_given(row))) / len(row["gold"])


def _by_place(row: Row) -> list[float]:
    """For each place: whether its event got it, how many events did, and whether it exists."""
    given = _given(row)
    return [
        count
        for place in range(_MOST_PLACES)
        for count in (given[place : place + 1] == [place], given.count(place), place < len(given))
    ]


def _macro_f1(totals: NDArray[np.float64]) -> float:
    table = totals.reshape(-1, 3)
    right, said, true = table[table[:, 2] > 0].T
    return float(np.mean(2 * right / (said + true)))


def _one_in_n(row: Row) -> float:
    return 1 / len(row["gold"])


_TAU = mean_of(lambda row: float(np.mean(_signs(row))), lambda _: 0.0)._replace(lowest=-1)
_EXACT = mean_of(lambda row: _accuracy(row) == 1, lambda row: 1 / math.factorial(len(row["gold"])))
RANKING = Task(
    "ranking",
    _predict,
    _unanswered,
    {
        "accuracy": mean_of(_accuracy, _one_in_n),
        "macro_f1": Metric(_by_place, _macro_f1, _one_in_n),
        "exact_match": _EXACT,
        "pairwise_accuracy": mean_of(itemgetter("pairwise_accuracy"), lambda _: 0.5),
        "kendalls_tau": _TAU,
        "invalid": mean_of(itemgetter("is_invalid")),
    },
)
# The two endings are ranked, and the right one should come first.
ENDING = RANKING._replace(
    name="ending",
    metrics={"accuracy": mean_of(lambda row: row["predicted"] == row["gold"], lambda _: 0.5)},
)
