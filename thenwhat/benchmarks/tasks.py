"""The tasks that benchmarks share: how a system is queried, and the metrics on its answers."""

import math
from collections.abc import Sequence
from itertools import combinations
from operator import itemgetter
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thenwhat.benchmarks.base import Metric, Task, mean_of
from thenwhat.examples import Row, shown_events, shown_input
from thenwhat.metrics import macro_f1, pairwise_accuracy, rouge_l
from thenwhat.models.generation.reranking import is_novel, words_in
from thenwhat.models.heuristics import Majority
from thenwhat.protocols import ContextRanker, Gap, Infiller, Inserter, Orderer, Ranking, Sampling
from thenwhat.types import Event

# Ordering: put the shown events back in their true order.


class Answer(NamedTuple):
    gold: list[int]  # input indices, earliest first
    predicted: list[int]  # the same, without any that the model left out
    pairwise_accuracy: float


def answers(orderer: Orderer, examples: Sequence[Row]) -> list[Answer]:
    """Order each example, with its context if the model reads one."""
    if isinstance(orderer, ContextRanker):
        rankings = orderer.rank_in_context([shown_input(example) for example in examples])
        orderings = [ranking.ordering() for ranking in rankings]
    else:
        orderings = orderer.order_many([shown_events(example) for example in examples])
    return [
        _answer(example, ordering.order[: len(ordering.order) - ordering.omitted])
        for example, ordering in zip(examples, orderings, strict=True)
    ]


def _gold_order(example: Row) -> list[int]:
    return sorted(range(len(example["shown"])), key=example["shown"].__getitem__)


def _answer(example: Row, predicted: list[int]) -> Answer:
    gold = _gold_order(example)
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


# Partial ordering: order all the events, and be scored on the edges of a graph.


def _predict_partial_order(orderer: Orderer, examples: Sequence[Row]) -> list[Row]:
    return [
        _edge_prediction(example, answer.predicted)
        for example, answer in zip(examples, answers(orderer, examples), strict=True)
    ]


def _edge_prediction(example: Row, predicted: list[int]) -> Row:
    edges = [[example["shown"].index(event) for event in edge] for edge in example["edges"]]
    return {
        "gold": [event for edge in edges for event in edge],
        "predicted": predicted,
        "pairwise_accuracy": fmean(pairwise_accuracy(edge, predicted) for edge in edges),
    }


PARTIAL_ORDERING = Task(
    "partial-ordering",
    _predict_partial_order,
    lambda example: _edge_prediction(example, []),
    {"edge_accuracy": ORDERING.metrics["pairwise_accuracy"]},
)


# Before or after: order all the events, and be scored on the asked event and the answer.


# Orders of the pair: 0 is the asked event, and 1 the answer.
AFTER, BEFORE = [0, 1], [1, 0]


def _predict_pair(system: Orderer | Majority, examples: Sequence[Row]) -> list[Row]:
    if isinstance(system, Majority):
        return [_pair_prediction(example, AFTER) for example in examples]
    predictions = []
    for example, answer in zip(examples, answers(system, examples), strict=True):
        pair = [example["asked"], len(example["events"]) - 1]
        positions = (example["shown"][i] for i in answer.predicted)
        predicted = [pair.index(position) for position in positions if position in pair]
        predictions.append(_pair_prediction(example, predicted))
    return predictions


def _pair_prediction(example: Row, predicted: list[int]) -> Row:
    gold = AFTER if example["is_after"] else BEFORE
    return {"gold": gold, "predicted": predicted, "pairwise_accuracy": float(predicted == gold)}


def _confusion(row: Row) -> list[float]:
    outcomes = [row["predicted"] == AFTER, row["predicted"] == BEFORE, len(row["predicted"]) < 2]
    return [outcome and row["gold"] == gold for gold in (AFTER, BEFORE) for outcome in outcomes]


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


_MAX_POSITIONS = 5


def _predict_ranking(system: ContextRanker | Orderer, examples: Sequence[Row]) -> list[Row]:
    inputs = [shown_input(example) for example in examples]
    if isinstance(system, ContextRanker):
        rankings = system.rank_in_context(inputs)
    else:
        orderings = system.order_many([model_input.events for model_input in inputs])
        rankings = [Ranking.of(ordering.order, ordering.omitted) for ordering in orderings]
    return [_ranking_prediction(*pair) for pair in zip(examples, rankings, strict=True)]


def _ranking_prediction(example: Row, ranking: Ranking) -> Row:
    gold = _gold_order(example)
    answer = {"gold": gold, "places": ranking.places, "is_invalid": ranking.is_invalid}
    signs = _pair_signs(answer)
    return {
        **answer,
        "unread": ranking.unread,
        "predicted": [event for event in ranking.order if ranking.places[event] >= 0],
        "pairwise_accuracy": signs.count(1) / len(signs),
    }


def _refused_ranking(example: Row) -> Row:
    count = len(example["shown"])
    return _ranking_prediction(
        example, Ranking.of(list(range(count)), omitted=count)._replace(is_invalid=False)
    )


def _predicted_positions(row: Row) -> list[int]:
    """The predicted position of each event, in gold order."""
    return [row["places"][event] for event in row["gold"]]


def _pair_signs(row: Row) -> list[int]:
    """For each pair: 1 if it is in order, 0 if it is tied, and otherwise -1."""
    pairs = combinations(_predicted_positions(row), 2)
    return [-1 if min(a, b) < 0 else (a < b) - (a > b) for a, b in pairs]


def _accuracy(row: Row) -> float:
    return sum(gold == predicted for gold, predicted in enumerate(_predicted_positions(row))) / len(
        row["gold"]
    )


def _position_counts(row: Row) -> list[float]:
    """For each position: its true positives, its predicted count and its gold count."""
    predicted = _predicted_positions(row)
    return [
        count
        for i in range(_MAX_POSITIONS)
        for count in (predicted[i : i + 1] == [i], predicted.count(i), i < len(predicted))
    ]


def _macro_f1(totals: NDArray[np.float64]) -> float:
    table = totals.reshape(-1, 3)
    true_positives, predicted, gold = table[table[:, 2] > 0].T
    return float(np.mean(2 * true_positives / (predicted + gold)))


def _one_in_n(row: Row) -> float:
    return 1 / len(row["gold"])


_TAU = mean_of(lambda row: float(np.mean(_pair_signs(row))), lambda _: 0.0)._replace(lowest=-1)
_EXACT_POSITIONS = mean_of(
    lambda row: _accuracy(row) == 1, lambda row: 1 / math.factorial(len(row["gold"]))
)
RANKING = Task(
    "ranking",
    _predict_ranking,
    _refused_ranking,
    {
        "accuracy": mean_of(_accuracy, _one_in_n),
        "macro_f1": Metric(_position_counts, _macro_f1, _one_in_n),
        "exact_match": _EXACT_POSITIONS,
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
    [missing] = set(range(len(example["events"]))) - set(example["shown"])
    return missing


def _removed_event(example: Row) -> Event:
    return Event(**example["events"][_gap_position(example)])


def _insert(inserter: Inserter, examples: Sequence[Row]) -> list[Row]:
    scores = inserter.place_scores(
        [(shown_events(example), _removed_event(example)) for example in examples]
    )
    return [_insertion_prediction(*pair) for pair in zip(examples, scores, strict=True)]


def _insertion_prediction(example: Row, scores: Sequence[float]) -> Row:
    places = sorted(range(len(scores)), key=lambda i: -scores[i])
    return {"gold": [_gap_position(example)], "predicted": places}


def _top_k(k: int) -> Metric:
    return mean_of(
        lambda row: row["gold"][0] in row["predicted"][:k], lambda row: k / row["length"]
    )


def _infill(infiller: Infiller, examples: Sequence[Row]) -> list[Row]:
    gaps = [Gap(shown_events(example), _gap_position(example)) for example in examples]
    samples = infiller.fill(gaps, Sampling())
    return [
        _infill_prediction(example, text) for example, [text] in zip(examples, samples, strict=True)
    ]


def _infill_prediction(example: Row, text: str) -> Row:
    words, removed = words_in(text), _removed_event(example)
    return {
        "gold": [_gap_position(example)],
        "predicted": [],
        "text": text,
        "rouge_l": rouge_l(words, words_in(removed.text)),
        "same_verb": bool(words) and set(words_in(removed.predicate)) <= set(words),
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
