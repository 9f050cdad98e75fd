"""The ordering task: put the shown events of each example back in their true order."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from thenwhat.event import Event
from thenwhat.metrics import pairwise_accuracy
from thenwhat.models.protocols import Orderer


class Answer(NamedTuple):
    gold: list[int]  # input indices, earliest first
    predicted: list[int]  # the same, less any that the model left out
    pairwise_accuracy: float


def shown_events(example: Mapping[str, Any]) -> list[Event]:
    """The model sees words alone: no sentence number, offset or id."""
    return [Event(**example["events"][position]) for position in example["shown"]]


def answers(orderer: Orderer, examples: Sequence[Mapping[str, Any]]) -> list[Answer]:
    found = []
    orderings = orderer.order_many([*map(shown_events, examples)])
    for example, ordering in zip(examples, orderings, strict=True):
        gold = sorted(range(len(example["shown"])), key=example["shown"].__getitem__)
        predicted = ordering.order[: len(gold) - ordering.omitted]
        found.append(Answer(gold, predicted, pairwise_accuracy(gold, predicted)))
    return found
