"""The ordering task: put the shown events of each example back in their true order."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from thenwhat.benchmarks.task import Row, Task, mean_of, shown_events, shown_scene
from thenwhat.metrics import pairwise_accuracy
from thenwhat.models.protocols import ContextRanker, Orderer


class Answer(NamedTuple):
    gold: list[int]  # input indices, earliest first
    predicted: list[int]  # the same, less any that the model left out
    pairwise_accuracy: float


def answers(orderer: Orderer, examples: Sequence[Row]) -> list[Answer]:
    if isinstance(orderer, ContextRanker):
        orderings = [one.ordering() for one in orderer.rank_scenes([*map(shown_scene, examples)])]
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
