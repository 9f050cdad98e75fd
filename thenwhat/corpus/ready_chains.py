"""Chains that a file gives ready-made. Each error here is a flaw, and completes "line 3 …"."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from thenwhat.corpus.document import Document, joined
from thenwhat.errors import InputError
from thenwhat.event import Event
from thenwhat.text import clean, encodable

_MOST_EVENTS = 30  # there are as many indexed tags


class ReadyChain(NamedTuple):
    events: list[Event]  # in time order
    name: str | None = None  # of its source document
    sentences: Sequence[str] = ()  # that tell it, where the file has them
    shown: list[int] | None = None  # the file's own shuffle, as positions in `events`

    def document(self) -> Document:
        if not 2 <= len(self.events) <= _MOST_EVENTS:
            raise InputError(f"has {len(self.events)} events, not 2 to {_MOST_EVENTS}")
        sentences = self.sentences or [event.text for event in self.events]
        text, offsets = joined(list(dict.fromkeys(sentences)))
        chain = tuple(replace(event, sentence=at) for at, event in enumerate(self.events))
        return Document(
            text, self.name, sentences=offsets, chain=chain, read_as="ready-made chains"
        )


def listed_chain(record: Mapping[str, Any]) -> ReadyChain:
    """From `{"id": …, "events": […]}`."""
    if not isinstance(listed := record.get("events"), list):
        raise InputError('has no "events" list')
    return ReadyChain([*map(given_event, listed)], name_in(record))


def name_in(record: Mapping[str, Any]) -> str | None:
    if isinstance(name := record.get("id"), list | dict):
        raise InputError('has an "id" that is neither text nor a number')
    return None if name is None else encodable(str(name)).strip() or None


def given_event(given: object) -> Event:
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
