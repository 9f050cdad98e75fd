"""The rows of the tables that need no model."""

import random
from collections.abc import Sequence

from thenwhat.protocols import ContextRanker, Orderer, Ordering, Ranking
from thenwhat.types import Event, OrderingInput


class Random(Orderer):
    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        return [*map(_shuffled, batch)]

    def place_scores(self, batch: Sequence[tuple[Sequence[Event], Event]]) -> list[list[float]]:
        return [[*map(float, _shuffled([*events, unseen]).order)] for events, unseen in batch]


def _shuffled(events: Sequence[str | Event]) -> Ordering:
    # Seeded by its input, so that an answer does not depend on what was asked before.
    seed = "\n".join(event if isinstance(event, str) else event.text for event in events)
    return Ordering(random.Random(seed).sample(range(len(events)), len(events)))


class UnchangedInput(Orderer):
    """Scores above chance only if a benchmark gives the answer away."""

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        return [Ordering(list(range(len(events)))) for events in batch]


class TextOrder(ContextRanker):
    """Markers stand where their words do, so any model that reads them can see this order."""

    def rank_in_context(self, scenes: Sequence[OrderingInput]) -> list[Ranking]:
        orders = (
            sorted(range(len(one.trigger_spans)), key=one.trigger_spans.__getitem__)
            for one in scenes
        )
        return [*map(Ranking.of, orders)]


class Majority:
    """Says "after" whatever the events, as nine in ten of MCTaco's questions do."""
