"""Parse the event chains that a file gives ready-made.

Each error's message here completes a sentence such as "line 3 …".
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from thenwhat.corpus.document import Document, join_sentences
from thenwhat.errors import InputError
from thenwhat.text import clean, encodable
from thenwhat.types import Event

_MAX_EVENTS = 30  # there are as many indexed tags


class ReadyChain(NamedTuple):
    """Events in time order, with whatever else their file says about them."""

    events: list[Event]  # in time order
    name: str | None = None  # of its source document
    sentences: Sequence[str] = ()  # of the source text, if the file has them
    shown: list[int] | None = None  # the file's own shuffle, as positions in `events`
    context: str = ""
    data_set: str | None = None

    def document(self) -> Document:
        if not 2 <= len(self.events) <= _MAX_EVENTS:
            raise InputError(f"has {len(self.events)} events, not 2 to {_MAX_EVENTS}")
        sentences = self.sentences or [self.context, *(event.text for event in self.events)]
        text, offsets = join_sentences(
            [sentence for sentence in dict.fromkeys(sentences) if sentence]
        )
        chain = tuple(replace(event, sentence=i) for i, event in enumerate(self.events))
        return Document(
            text,
            self.name,
            sentences=offsets,
            chain=chain,
            context=self.context,
            data_set=self.data_set,
            read_as="ready-made chains",
        )


def parse_chain(record: Mapping[str, Any]) -> ReadyChain:
    """Parse a record such as `{"id": …, "events": […]}`."""
    if not isinstance(values := record.get("events"), list):
        raise InputError('has no "events" list')
    context, data_set = (_optional_text(record, key) for key in ("context", "data_set"))
    events = [parse_event(value) for value in values]
    if context:
        events = [_with_offsets(event, value) for event, value in zip(events, values, strict=True)]
    return ReadyChain(events, parse_id(record), context=context, data_set=data_set or None)


def parse_id(record: Mapping[str, Any]) -> str | None:
    if isinstance(name := record.get("id"), list | dict):
        raise InputError('has an "id" that is neither text nor a number')
    return None if name is None else encodable(str(name)).strip() or None


def parse_event(value: object) -> Event:
    """Parse an event from an object, or from a string, which leaves its predicate empty."""
    match value:
        case str():
            event = Event("", plain_text(value).rstrip(". "))
        case {"predicate": str(predicate), "text": str(text)} if plain_text(predicate):
            event = Event(plain_text(predicate), plain_text(text))
        case _:
            raise InputError('has an event without a "predicate" and a "text"')
    if not event.text:
        raise InputError("has an event without words")
    return event


def plain_text(text: str) -> str:
    return clean(encodable(text))


def _optional_text(record: Mapping[str, Any], key: str) -> str:
    """A string or a list of strings, joined. Any other value is ignored, as other keys are."""
    value = record.get(key)
    pieces: list[Any] = value if isinstance(value, list) else [value]
    return encodable(" ".join(pieces)) if all(isinstance(piece, str) for piece in pieces) else ""


def _with_offsets(event: Event, value: object) -> Event:
    match value:
        case {"start": int(start), "end": int(end)}:
            return replace(event, start=start, end=end)
    return event
