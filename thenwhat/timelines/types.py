"""A document's timeline, and the evidence that it is built from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

from thenwhat.text import Offsets
from thenwhat.types import Event

Relation = Literal["after", "simultaneous", "unordered"]


class Evidence(StrEnum):
    """The sources of evidence, the strongest first. With none, events keep the text's order."""

    TIMES = "times"
    CONNECTIVES = "connectives"
    TENSE = "tense"  # with aspect and reported speech
    MODEL = "model"


ALL_EVIDENCE = frozenset(Evidence)
DEFAULT_WINDOW = 8  # how many events a model reads at a time


class Narrative(NamedTuple):
    """A text with its sentences and its extracted events."""

    text: str
    sentences: Sequence[Offsets]
    events: Sequence[Event]  # in the order of the text


class RulePair(NamedTuple):
    """Two events, by their indices, that a rule puts in order."""

    earlier: int
    later: int
    evidence: Evidence
    cues: tuple[Offsets, ...]  # the words that the rule read


@dataclass(frozen=True)
class ResolvedTime:
    """When an event happened: at some point from `start` up to `end`.

    Both are seconds since 1970, in the proleptic Gregorian calendar. A time that is not
    `anchored` ("14:32" or "Monday", with no date to go by) counts from an assumed day, so its
    seconds serve only to compare it with the document's other times.
    """

    label: str  # "1931", "2026-03-04T09:55", "300 BC"; the text's own words if not anchored
    start: float
    end: float
    anchored: bool = True

    @property
    def length(self) -> float:
        return self.end - self.start

    def overlaps(self, other: "ResolvedTime") -> bool:
        return self.start < other.end and other.start < self.end


@dataclass(frozen=True)
class TimelineEntry:
    """An event's place in time, and the reason for it."""

    event: Event
    index: int  # among the events in the order of the text, from 0
    place: int  # in time, from 0; no two entries share one
    rank: int  # from 0; shared by events that are simultaneous or cannot be ordered
    relation: Relation  # to the previous entry; anything but "after" shares its rank
    time: ResolvedTime | None
    confidence: float  # the measured accuracy of evidence of this kind
    evidence: Evidence | None  # None if only the order of the text places it
    reason: str
    cues: tuple[Offsets, ...]  # the words that show the reason, as offsets into the text
    happened: bool  # false if it is negated, hypothetical or still to come
    rule: str = "text order"  # the kind of reason, which `confidence` was measured for


@dataclass(frozen=True)
class Timeline:
    """A document's events in time order. Iterating over it gives its entries."""

    narrative: Narrative
    entries: Sequence[TimelineEntry]  # the earliest first
    date: ResolvedTime | None = None  # the document's, given or read from its dateline
    notes: Sequence[str] = ()  # what limited the answer
    is_news: bool = False  # whether it was read as news, which tells the latest first

    @property
    def order(self) -> list[int]:
        """The events' indices in the text, the earliest first."""
        return [entry.index for entry in self.entries]

    def __iter__(self) -> Iterator[TimelineEntry]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, place: int) -> TimelineEntry:
        return self.entries[place]
