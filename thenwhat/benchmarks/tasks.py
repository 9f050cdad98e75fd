"""The tasks that benchmarks share: how a system is queried, and the metrics on its answers."""

import math
from collections.abc import Sequence
from itertools import combinations
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thenwhat.benchmarks.base import (
    Metric,
    Task,
    mean_of,
)
from thenwhat.examples import Row, shown_events, shown_input
from thenwhat.metrics import macro_f1, pairwise_accuracy, rouge_l
from thenwhat.models.baselines import Majority
from thenwhat.models.generation.reranking import is_novel, words_in
from thenwhat.protocols import ContextRanker, Gap, Infiller, Inserter, Orderer, Ranking, Sampling
from thenwhat.types import Event

# Ordering: put the shown events back in their true order.


class Answer(NamedTuple):
    gold: list[int]  # input indices, earliest first
    predicted: list[int]  # the same, less any that the model left out
    pairwise_accuracy: float


def answers(orderer: Orderer, examples: Sequence[Row]) -> list[Answer]:
    if isinstance(orderer, ContextRanker):
        orderings = [
            one.ordering() for one in orderer.rank_in_context([*map(shown_input, examples)])
        ]
    else:
        orderings = orderer.order_many([*map(shown_events, examples)])
    written = (one.order[: len(one.order) - one.omitted] for one in orderings)
    return [_answer(*pair) for pair in zip(examples, written, strict=True)]


def _answer(example: Row, predicted: list[int]) -> Answer:
    gold = sorted(range(len(example["shown"])), key=example["shown"].__getitem__)
    return Answer(gold, predicted, pairwise_accuracy(gold, predicted))


ORDERING = Task(
    "ordering",
    lambda orderer, examples: [answer._asdict() for answer in answers(orderer, examples)],
    lambda example: _answer(example, [])._asdict(),
    {"pairwise_accuracy": mean_of(lambda row: row["pairwise_accuracy"], lambda _: 0.5)},
)
_EXACT_MATCH = mean_of(
    lambda row: row["predicted"] == row["gold"], lambda row: 1 / math.factorial(len(row["gold"]))
)
EXACT_ORDERING = ORDERING._replace(metrics={"exact_match": _EXACT_MATCH, **ORDERING.metrics})


# Before or after: order all the events, and be scored on the asked event and the answer.


# Orders of the pair: 0 is the asked event, and 1 the answer.
AFTER, BEFORE = [0, 1], [1, 0]


def _predict_pair(system: Orderer | Majority, examples: Sequence[Row]) -> list[Row]:
    if isinstance(system, Majority):
        return [_pair_prediction(example, AFTER) for example in examples]
    found = []
    for example, answer in zip(examples, answers(system, examples), strict=True):
        pair = [example["asked"], len(example["events"]) - 1]
        positions = (example["shown"][at] for at in answer.predicted)
        found.append(
            _pair_prediction(example, [pair.index(one) for one in positions if one in pair])
        )
    return found


def _pair_prediction(example: Row, predicted: list[int]) -> Row:
    gold = AFTER if example["is_after"] else BEFORE
    return {"gold": gold, "predicted": predicted, "pairwise_accuracy": float(predicted == gold)}


def _confusion(row: Row) -> list[float]:
    said = [row["predicted"] == AFTER, row["predicted"] == BEFORE, len(row["predicted"]) < 2]
    return [one and row["gold"] == gold for gold in (AFTER, BEFORE) for one in said]


BEFORE_OR_AFTER = Task(
    "before-or-after",
    _predict_pair,
    lambda example: _pair_prediction(example, []),
    {
        "accuracy": mean_of(lambda row: row["pairwise_accuracy"], lambda _: 0.5),
        # No way of guessing that ignores the events can expect more than a half.
        "macro_f1": Metric(_confusion, macro_f1, lambda _: 0.5),
    },
)


# Ranking (EORank): give each event its position, with the rest of its text as context.


_MOST_PLACES = 5


def _predict_ranking(system: ContextRanker | Orderer, examples: Sequence[Row]) -> list[Row]:
    scenes = [*map(shown_input, examples)]
    if isinstance(system, ContextRanker):
        rankings = system.rank_in_context(scenes)
    else:
        orderings = system.order_many([scene.events for scene in scenes])
        rankings = [Ranking.of(one.order, one.omitted) for one in orderings]
    return [_ranking_prediction(*pair) for pair in zip(examples, rankings, strict=True)]


def _ranking_prediction(example: Row, ranking: Ranking) -> Row:
    gold = sorted(range(len(example["shown"])), key=example["shown"].__getitem__)
    answer = {"gold": gold, "places": ranking.places, "is_invalid": ranking.is_invalid}
    signs = _signs(answer)
    return {
        **answer,
        "unread": ranking.unread,
        "predicted": [event for event in ranking.order if ranking.places[event] >= 0],
        "pairwise_accuracy": signs.count(1) / len(signs),
    }


def _refused_ranking(example: Row) -> Row:
    count = len(example["shown"])
    return _ranking_prediction(
        example, Ranking.of([*range(count)], omitted=count)._replace(is_invalid=False)
    )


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
    _predict_ranking,
    _refused_ranking,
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


# Insertion and infilling: place an event that was removed from the input, or generate it.


def _gap_position(example: Row) -> int:
    [missing] = {*range(len(example["events"]))} - {*example["shown"]}
    return missing


def _removed_event(example: Row) -> Event:
    return Event(**example["events"][_gap_position(example)])


def _insert(inserter: Inserter, examples: Sequence[Row]) -> list[Row]:
    scores = inserter.place_scores([(shown_events(one), _removed_event(one)) for one in examples])
    return [_insertion_prediction(*pair) for pair in zip(examples, scores, strict=True)]


def _insertion_prediction(example: Row, scores: Sequence[float]) -> Row:
    places = sorted(range(len(scores)), key=lambda at: -scores[at])
    return {"gold": [_gap_position(example)], "predicted": places}


def _top_k(count: int) -> Metric:
    return mean_of(
        lambda row: row["gold"][0] in row["predicted"][:count], lambda row: count / row["length"]
    )


def _infill(infiller: Infiller, examples: Sequence[Row]) -> list[Row]:
    written = infiller.fill(
        [Gap(shown_events(one), _gap_position(one)) for one in examples], Sampling()
    )
    return [
        _infill_prediction(example, text) for example, [text] in zip(examples, written, strict=True)
    ]


def _infill_prediction(example: Row, text: str) -> Row:
    words, removed = words_in(text), _removed_event(example)
    return {
        "gold": [_gap_position(example)],
        "predicted": [],
        "text": text,
        "rouge_l": rouge_l(words, words_in(removed.text)),
        "same_verb": bool(words) and {*words_in(removed.predicate)} <= {*words},
        "novel": is_novel(text, [event.text for event in shown_events(example)]),
    }


INSERTION = Task(
    "insertion",
    _insert,
    lambda example: _insertion_prediction(example, []),
    {"exact_match": _top_k(1), "top_2": _top_k(2)},
)
INFILLING = Task(
    "infilling",
    _infill,
    lambda example: _infill_prediction(example, ""),
    {name: mean_of(itemgetter(name)) for name in ("rouge_l", "same_verb", "novel")},
)
