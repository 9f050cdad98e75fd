"""Links that order two events, and the reasons that are given for an event's place."""

from typing import NamedTuple

from thenwhat.text import Offsets
from thenwhat.timelines.types import Evidence

# Each kind of reason: its source, and its wording.
KINDS: dict[str, tuple[Evidence | None, str]] = {
    "heading": (Evidence.TIMES, "under the time"),
    "date": (Evidence.TIMES, "stated time"),
    "relative time": (Evidence.TIMES, "stated time"),
    "offset": (Evidence.TIMES, "stated time"),
    "connective": (Evidence.CONNECTIVES, "connective"),
    "cause": (Evidence.CONNECTIVES, "cause"),
    "adverb": (Evidence.CONNECTIVES, "connective"),
    "same event": (Evidence.CONNECTIVES, "same event"),
    "past perfect": (Evidence.TENSE, "past perfect"),
    "future": (Evidence.TENSE, "still to come"),
    "report": (Evidence.TENSE, "reported speech"),
    "time of writing": (Evidence.TENSE, "at the time of writing"),
    "background": (Evidence.TENSE, "background"),
    "model": (Evidence.MODEL, "context model"),
    "chosen model": (Evidence.MODEL, "the chosen model's order"),
    "text order": (None, "order of the text"),
}


class Reason(NamedTuple):
    kind: str  # a key of `KINDS`
    cues: tuple[Offsets, ...] = ()

    @property
    def evidence(self) -> Evidence | None:
        return KINDS[self.kind][0]


class Link(NamedTuple):
    """Places `event` after or before `anchor`. If one of them must move, `event` does."""

    event: int
    anchor: int
    is_after: bool
    reason: Reason
    overlaps: bool = False  # they are simultaneous, and the order is that of their starts
    dates_anchor: bool = False  # an undated `anchor` takes the stated time of `event`

    @property
    def pair(self) -> tuple[int, int]:
        """The earlier event and the later."""
        return (self.anchor, self.event) if self.is_after else (self.event, self.anchor)
