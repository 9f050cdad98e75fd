"""What a model can do. A benchmark runs every model that can do its task."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, runtime_checkable

from thenwhat.event import Event


@dataclass(frozen=True)
class Ordering:
    order: list[int]  # indices into the input, earliest first
    omitted: int = field(default=0, repr=False)  # how many, at the end, free generation left out


@dataclass(frozen=True)
class ScoredOrder:
    order: list[int]
    score: float  # the log-probability of the whole output, or of its tags


class Gap(NamedTuple):
    """A place among events that are in their order: 0 is before the first."""

    events: Sequence[Event]
    place: int


class Sampling(NamedTuple):
    samples: int = 1
    seed: int = 0
    top_p: float = 0.8


@runtime_checkable
class Orderer(Protocol):
    def order(self, events: Sequence[str | Event]) -> Ordering:
        """Put events, extracted or in plain words, in the order in which they happen."""
        return self.order_many([events])[0]

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        """Order each list of events, which is faster than one list at a time."""


@runtime_checkable
class Ranker(Protocol):
    def best_orders(
        self, batch: Sequence[Sequence[Event]], count: int, tags_only: bool
    ) -> list[list[ScoredOrder]]:
        """For each list, up to `count` orders, the best first."""


@runtime_checkable
class Inserter(Protocol):
    def place_scores(self, batch: Sequence[tuple[Sequence[Event], Event]]) -> list[list[float]]:
        """For events in their order and an unseen one: a log-likelihood for each of its places."""


@runtime_checkable
class Infiller(Protocol):
    def fill(self, gaps: Sequence[Gap], sampling: Sampling) -> list[list[str]]:
        """The texts of new events for each gap. They do not depend on the other gaps."""
