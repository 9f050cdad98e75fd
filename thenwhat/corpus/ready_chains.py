"""Chains that a file gives ready-made. Each error here is a flaw, and completes "line 3 …"."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from thenwhat.corpus.document import Document, joined
from thenwhat.errors import InputError
from thenwhat.text import clean, encodable
from thenwhat.types import Event

_MOST_EVENTS = 30  # there are as many indexed tags


class ReadyChain(NamedTuple):
    events: list[Event]  # in time order
    name: str | None = None  # of its source document
    sentences: Sequence[str] = ()  # that tell it, where the file has them
    shown: list[int] | None = None  # the file's own shuffle, as positions in `events`
    context: str = ""
    data_set: str | None = None

    def document(self) -> Document:
        if not 2 <= len(self.events) <= _MOST_EVENTS:
            raise InputError(f"has {len(self.events)} events, not 2 to {_MOST_EVENTS}")
        sentences = self.sentences or [self.context, *(event.text for event in self.events)]
        text, offsets = joined([*filter(None, dict.fromkeys(sentences))])
        chain = tuple(replace(event, sentence=at) for at, event in enumerate(self.events))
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
    """From `{"id": …, "events": […]}`."""
    if not isinstance(listed := record.get("events"), list):
        raise InputError('has no "events" list')
    context, data_set = (_text_in(record, key) for key in ("context", "data_set"))
    events = [_located(parse_event(one), one) if context else parse_event(one) for one in listed]
    return ReadyChain(events, parse_id(record), context=context, data_set=data_set or None)


def _text_in(record: Mapping[str, Any], key: str) -> str:
    """Anything else under that key is the user's own business, as other keys are."""
    pieces: list[Any] = given if isinstance(given := record.get(key), list) else [given]
    return encodable(" ".join(pieces)) if all(isinstance(one, str) for one in pieces) else ""


def _located(event: Event, given: object) -> Event:
    match given:
        case {"start": int(start), "end": int(end)}:
            return replace(event, start=start, end=end)
    return event


def parse_id(record: Mapping[str, Any]) -> str | None:
    if isinstance(name := record.get("id"), list | dict):
        raise InputError('has an "id" that is neither text nor a number')
    return None if name is None else encodable(str(name)).strip() or None


def parse_event(given: object) -> Event:
    """A string has no predicate yet."""
    match given:
        case str():
            event = Event("", plain_text(given).rstrip(". "))
        case {"predicate": str(predicate), "text": str(text)} if plain_text(predicate):
            event = Event(plain_text(predicate), plain_text(text))
        case _:
            raise InputError('has an event without a "predicate" and a "text"')
    if not event.text:
        raise InputError("has an event without words")
    return event


def plain_text(text: str) -> str:
    return clean(encodable(text))
