"""Events that a person typed, made to look like the extracted ones that a model was trained on."""

from collections.abc import Sequence
from dataclasses import replace

from thenwhat.errors import InputError
from thenwhat.event import Event
from thenwhat.srl import load_labeller
from thenwhat.srl.extraction import main_verbs
from thenwhat.text import clean, encodable


def as_events(given: Sequence[str | Event]) -> list[Event]:
    if isinstance(given, str):
        raise InputError("Give a list of events, not one string.")
    return [as_event(event, f"Event {number}") for number, event in enumerate(given, start=1)]


def as_event(given: object, called: str) -> Event:
    if isinstance(given, Event):
        if not given.text.strip():
            raise InputError(f"{called} is empty.")
        return replace(given, predicate=encodable(given.predicate), text=encodable(given.text))
    if not isinstance(given, str):
        raise InputError(f"{called} is {type(given).__name__}, not text.")
    text = clean(encodable(given)).rstrip(". ")
    if not text:
        raise InputError(f"{called} is empty.")
    [verb] = main_verbs(load_labeller(), [text])
    return Event(verb, text)
