"""Events together with the text around them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from thenwhat.event import Event
from thenwhat.srl.extraction import is_located_in
from thenwhat.text import Offsets


class Scene(NamedTuple):
    events: Sequence[Event]
    context: str = ""
    marks: Sequence[Offsets] = ()  # of each event's trigger, if the context tells them all

    @classmethod
    def of(cls, events: Sequence[Event], context: str) -> Self:
        """Events that were extracted from this very text are marked in it."""
        located = all(is_located_in(context, event) for event in events)
        return cls.at_their_offsets(events, context) if located else cls(events, context)

    @classmethod
    def at_their_offsets(cls, events: Sequence[Event], context: str) -> Self:
        """For a file that gives them with the context. Its predicates may be lemmas."""
        fit = all(0 <= event.start < event.end <= len(context) for event in events)
        return cls(events, context, [(event.start, event.end) for event in events if fit])

    def shown_as(self, positions: Sequence[int]) -> Self:
        marks = [self.marks[at] for at in positions] if self.marks else ()
        return self._replace(events=[self.events[at] for at in positions], marks=marks)
