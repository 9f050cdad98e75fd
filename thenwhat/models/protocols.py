"""What a model can do. A benchmark runs every model that can do its task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from thenwhat.event import Event


@dataclass(frozen=True)
class Ordering:
    order: list[int]  # indices into the input, earliest first


class Orderer(Protocol):
    def order(self, events: Sequence[str | Event]) -> Ordering:
        """Put events, extracted or in plain words, in the order in which they happen."""
