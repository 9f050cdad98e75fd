"""Events, and the input of a model that orders them in their context."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from thenwhat.text import FULL_FORMS, Offsets, clean, normalized_word

Tense = Literal["past", "present", "future"]
Aspect = Literal["simple", "progressive", "perfect", "perfect progressive"]
Voice = Literal["active", "passive"]
Factuality = Literal[
    "actual",
    "state",
    "habitual",
    "negated",
    "future",
    "modal",
    "hypothetical",
    "question",
    "command",
]
FACTUAL = frozenset({"actual", "state", "habitual"})  # what the text says is so


@dataclass(frozen=True)
class Argument:
    """A PropBank role. `start` and `end` are character offsets into the source text."""

    role: str
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Event:
    """A predicate with its arguments. `text` has them in surface order.

    `start` and `end` locate the predicate. The fields from `lemma` on are None in an event that
    was not extracted from a text, and a noun has no tense, aspect or voice.
    """

    predicate: str
    text: str
    arguments: tuple[Argument, ...] = ()
    sentence: int = 0
    start: int = 0
    end: int = 0
    lemma: str | None = None
    pos: Literal["verb", "noun"] | None = None
    tense: Tense | None = None  # None for a modal, a command, an infinitive or a participle
    aspect: Aspect | None = None
    voice: Voice | None = None
    negated: bool | None = None
    happened: bool | None = None  # whether `factuality` is one of `FACTUAL`
    factuality: Factuality | None = None


# An event as a user gives it. A mapping is one line of `thenwhat events --json`.
GivenEvent = str | Event | Mapping[str, Any]


def text_of(event: GivenEvent) -> str:
    if isinstance(event, str):
        return event
    return event.text if isinstance(event, Event) else event["text"]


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
    if not 0 <= event.start < event.end <= len(text):
        return False
    full_forms = FULL_FORMS.get(normalized_word(text, event.start, event.end).lower(), ())
    is_verbatim = event.predicate == clean(text[event.start : event.end])
    return is_verbatim or event.predicate.lower() in full_forms
