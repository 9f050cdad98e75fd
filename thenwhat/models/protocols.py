"""What a model can do. A benchmark runs every model that can do its task."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from thenwhat.event import Event


@dataclass(frozen=True)
class Ordering:
    order: list[int]  # indices into the input, earliest first
    omitted: int = field(default=0, repr=False)  # how many, at the end, free generation left out


class Orderer(Protocol):
    def order(self, events: Sequence[str | Event]) -> Ordering:
        """Put events, extracted or in plain words, in the order in which they happen."""
        return self.order_many([events])[0]

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        """Order each list of events, which is faster than one list at a time."""
