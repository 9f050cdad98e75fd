"""The interfaces of models, and their results. Benchmarks and models meet only here."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from itertools import zip_longest
from typing import NamedTuple, Protocol, Self, runtime_checkable

from thenwhat.types import Event, GivenEvent, OrderingInput, text_of


class Capability(Flag):
    """What a model's spec promises. A benchmark runs every model that can do its task."""

    JUDGE_A_PAIR = auto()
    ORDER_A_FEW = auto()
    ORDER_MANY = auto()
    SCORE_TAGS = auto()
    INSERT = auto()
    INFILL = auto()
    ORDER_TRIGGERS = auto()  # words that are marked in a text
    CHOOSE_AN_ENDING = auto()
    RANK_ORDERS = auto()  # give several, with their scores
    TIMELINE = auto()  # order the events of a raw text
    ORDER = JUDGE_A_PAIR | ORDER_A_FEW | ORDER_MANY
    ORDER_IN_CONTEXT = ORDER | ORDER_TRIGGERS


@dataclass(frozen=True, repr=False)
class Ordering:
    """An order of events, which prints as a numbered list.

    Its `confidences` are empty unless the model gives them.
    """

    order: list[int]  # indices into the input, earliest first
    omitted: int = 0  # how many, at the end, free generation left out
    unread: int = 0  # tokens of the context, far from every event
    # For each event of `order` but the last, the probability that it precedes the next.
    confidences: list[float] = field(default_factory=list, compare=False)
    events: list[GivenEvent] = field(default_factory=list, compare=False)  # as given, but in order

    def __repr__(self) -> str:
        texts = [text_of(event) for event in self.events]
        confidences = f", confidences={self.confidences}" if self.confidences else ""
        return f"Ordering(order={self.order}, events={texts}{confidences})"

    def __str__(self) -> str:
        notes = [f"  ({confidence:.0%} before the next)" for confidence in self.confidences]
        rows = enumerate(zip_longest(self.events, notes, fillvalue=""), start=1)
        return "\n".join(f"{number}. {text_of(event)}{note}" for number, (event, note) in rows)


@dataclass(frozen=True)
class ScoredOrder:
    order: list[int]
    score: float  # its log-probability, as the decoding computes it
    tags_score: float | None = None  # that of its tags alone, in the indexed model


@dataclass(frozen=True)
class Insertion:
    place: int  # how many of the events come before the new one
    probabilities: list[float]  # of each place


class Ranking(NamedTuple):
    """An order, with the raw prediction that it was repaired from."""

    order: list[int]  # always a permutation
    places: list[int]  # of each event, as the model gave them: repeated perhaps, or -1 for none
    is_invalid: bool = False  # the model's own answer was no order
    unread: int = 0
    confidences: Sequence[float] = ()

    @classmethod
    def of(cls, order: list[int], omitted: int = 0) -> Self:
        places = {event: place for place, event in enumerate(order[: len(order) - omitted])}
        return cls(order, [places.get(event, -1) for event in range(len(order))], omitted > 0)

    def ordering(self) -> Ordering:
        return Ordering(self.order, self.places.count(-1), self.unread, list(self.confidences))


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
    def best_orders(self, batch: Sequence[Sequence[Event]], count: int) -> list[list[ScoredOrder]]:
        """For each list, up to `count` orders, the best first."""


@runtime_checkable
class ContextRanker(Protocol):
    def rank_in_context(self, inputs: Sequence[OrderingInput]) -> list[Ranking]:
        """Order each input's events, with the rest of its text as background."""


@runtime_checkable
class Inserter(Protocol):
    def place_scores(self, batch: Sequence[tuple[Sequence[Event], Event]]) -> list[list[float]]:
        """For events in their order and an unseen one: a log-likelihood for each of its places."""


@runtime_checkable
class Infiller(Protocol):
    def fill(self, gaps: Sequence[Gap], sampling: Sampling) -> list[list[str]]:
        """The texts of new events for each gap. They do not depend on the other gaps."""
