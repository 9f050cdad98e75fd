"""The two rows of every table that must sit at chance."""

import random
from collections.abc import Sequence

from thenwhat.event import Event
from thenwhat.models.protocols import Orderer, Ordering


class RandomOrder(Orderer):
    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        return [*map(_shuffled, batch)]


def _shuffled(events: Sequence[str | Event]) -> Ordering:
    # Seeded by its input, so that an answer does not depend on what was asked before.
    seed = "\n".join(event if isinstance(event, str) else event.text for event in events)
    return Ordering(random.Random(seed).sample(range(len(events)), len(events)))


class UnchangedInput(Orderer):
    """Scores above chance only if a benchmark gives the answer away."""

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        return [Ordering(list(range(len(events)))) for events in batch]
