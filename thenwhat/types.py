"""Events, and the input of a model that orders them in their context."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from thenwhat.text import Offsets, clean, expand_contraction


@dataclass(frozen=True)
class Argument:
    """A PropBank role. `start` and `end` are character offsets into the source text."""

    role: str
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Event:
    """`text` is the verb and its arguments in surface order; `start` and `end` locate the verb."""

    predicate: str
    text: str
    arguments: tuple[Argument, ...] = ()
    sentence: int = 0
    start: int = 0
    end: int = 0


class OrderingInput(NamedTuple):
    """Events to order, with the text around them."""

    events: Sequence[Event]
    context: str = ""
    trigger_spans: Sequence[Offsets] = ()  # in the context, if it mentions every event

    @classmethod
    def of(cls, events: Sequence[Event], context: str) -> Self:
        """Mark the triggers if the events were extracted from this very text."""
        located = all(_is_located_in(context, event) for event in events)
        return cls.from_offsets(events, context) if located else cls(events, context)

    @classmethod
    def from_offsets(cls, events: Sequence[Event], context: str) -> Self:
        """Trust the events' offsets, as a file gives them. Its predicates may be lemmas."""
        in_range = all(0 <= event.start < event.end <= len(context) for event in events)
        return cls(events, context, [(event.start, event.end) for event in events if in_range])

    def permuted(self, indices: Sequence[int]) -> Self:
        """The events at these indices, in that order."""
        spans = [self.trigger_spans[i] for i in indices] if self.trigger_spans else ()
        return self._replace(events=[self.events[i] for i in indices], trigger_spans=spans)


def _is_located_in(text: str, event: Event) -> bool:
    verb = clean(text[event.start : event.end])
    in_range = 0 <= event.start < event.end <= len(text)
    return in_range and event.predicate in (verb, expand_contraction(verb))
