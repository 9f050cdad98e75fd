"""Events that a person typed, made to look like the extracted ones that a model was trained on."""

from collections.abc import Sequence
from dataclasses import replace

from thenwhat.errors import InputError
from thenwhat.event import Event
from thenwhat.srl import load_labeller
from thenwhat.srl.extraction import extract_events
from thenwhat.text import clean


def as_events(given: Sequence[str | Event]) -> list[Event]:
    if isinstance(given, str):
        raise InputError("Give a list of events, not one string.")
    return [as_event(event, f"Event {number}") for number, event in enumerate(given, start=1)]


def as_event(given: object, called: str) -> Event:
    if isinstance(given, Event):
        if not given.text.strip():
            raise InputError(f"{called} is empty.")
        return replace(given, predicate=_whole(given.predicate), text=_whole(given.text))
    if not isinstance(given, str):
        raise InputError(f"{called} is {type(given).__name__}, not text.")
    text = clean(_whole(given)).rstrip(". ")
    if not text:
        raise InputError(f"{called} is empty.")
    [found] = extract_events(load_labeller(), [(text, [(0, len(text))])])
    # The main verb is the one whose arguments cover the most. A bare step begins with its verb.
    main = max(found, key=lambda event: len(event.text), default=None)
    return Event(main.predicate if main else text.split()[0], text)


def _whole(text: str) -> str:
    """Without half of a surrogate pair, which no tokenizer takes."""
    return text.encode(errors="replace").decode()
