"""The baselines that need no model."""

import random
from collections.abc import Sequence

from thenwhat.models.spec import HeuristicSpec
from thenwhat.protocols import Capability, ContextRanker, Orderer, Ordering, Ranking
from thenwhat.types import Event, OrderingInput


class Random(Orderer):
    """Shuffles, seeded by its input, so that no answer depends on what was asked before."""

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        return [Ordering(_shuffle(events)) for events in batch]

    def place_scores(self, batch: Sequence[tuple[Sequence[Event], Event]]) -> list[list[float]]:
        return [[float(rank) for rank in _shuffle([*events, new])] for events, new in batch]


def _shuffle(events: Sequence[str | Event]) -> list[int]:
    seed = "\n".join(event if isinstance(event, str) else event.text for event in events)
    return random.Random(seed).sample(range(len(events)), len(events))


class UnchangedInput(Orderer):
    """Keeps the input's order, which beats chance only if a benchmark gives the answer away."""

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        return [Ordering(list(range(len(events)))) for events in batch]


class TextOrder(ContextRanker):
    """Orders triggers as the text does, which any model that reads their markers can see."""

    def rank_in_context(self, inputs: Sequence[OrderingInput]) -> list[Ranking]:
        all_spans = (item.trigger_spans for item in inputs)
        return [Ranking.of(sorted(range(len(spans)), key=spans.__getitem__)) for spans in all_spans]


class Majority:
    """Says "after" whatever the events, as nine in ten of MCTaco's questions do."""


_ANY_ORDERING = Capability.ORDER_IN_CONTEXT | Capability.CHOOSE_AN_ENDING
SPECS = (
    HeuristicSpec(name="random", make=Random, capabilities=_ANY_ORDERING | Capability.INSERT),
    HeuristicSpec(name="unchanged-input", make=UnchangedInput, capabilities=_ANY_ORDERING),
    HeuristicSpec(name="majority", make=Majority, capabilities=Capability.JUDGE_A_PAIR),
    HeuristicSpec(
        name="text-order",
        make=TextOrder,
        capabilities=Capability.ORDER_TRIGGERS | Capability.TIMELINE,
    ),
)
