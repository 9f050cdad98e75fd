"""Turn the events that a person types into ones like the extracted events that models learn on."""

import io
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeGuard

from thenwhat.devices import on_device
from thenwhat.errors import InputError
from thenwhat.protocols import ContextRanker, Orderer, Ordering
from thenwhat.srl import load_labeller
from thenwhat.srl.extraction import main_verbs
from thenwhat.text import clean, encodable
from thenwhat.types import Event, GivenEvent, OrderingInput

Events = Iterable[GivenEvent] | os.PathLike[str]


def listed(events: Events) -> list[GivenEvent]:
    """The events of a list, or those in a file or a text of several lines, as `order` reads it."""
    if isinstance(events, os.PathLike | io.TextIOBase) or (
        isinstance(events, str) and "\n" in events.strip()
    ):
        return _read(events)
    if isinstance(events, str):
        raise InputError("Give a list of events, not one string. For a file, give its Path.")
    if isinstance(events, Mapping | bytes) or not isinstance(events, Iterable):
        raise InputError(f"Give a list of events, not {type(events).__name__}.")
    return list(events)


def as_events(items: Events, find_verbs: bool = True) -> list[Event]:
    """Validate and convert a list of events. Finding verbs loads the tagger, and so torch."""
    numbered = enumerate(listed(items), start=1)
    return [as_event(item, f"Event {i}", find_verbs) for i, item in numbered]


def is_event_object(value: object) -> TypeGuard[Mapping[str, Any]]:
    return isinstance(value, Mapping) and all(
        isinstance(value.get(key), str) for key in ("predicate", "text")
    )


def as_event(item: object, label: str, find_verbs: bool = True) -> Event:
    """Validate and convert one event, which errors call `label`."""
    if isinstance(item, Mapping):
        item = _from_object(item, label)
    if isinstance(item, Event):
        if not item.text.strip():
            raise InputError(f"{label} is empty.")
        return replace(item, predicate=encodable(item.predicate), text=encodable(item.text))
    if not isinstance(item, str):
        raise InputError(f"{label} is {type(item).__name__}, not text.")
    text = clean(encodable(item)).rstrip(". ")
    if not text:
        raise InputError(f"{label} is empty.")
    with on_device("cpu"):  # the tagger chooses its own device, whichever the model has
        [verb] = main_verbs(load_labeller(), [text]) if find_verbs else [""]
    return Event(verb, text)


def _from_object(fields: Mapping[str, Any], label: str) -> Event:
    if not is_event_object(fields):
        raise InputError(f'{label} is an object without a "predicate" and a "text".')
    predicate, text = (" ".join(fields[key].split()) for key in ("predicate", "text"))
    match fields:
        case {"start": int(start), "end": int(end)}:
            return Event(predicate, text, start=start, end=end)
    return Event(predicate, text)


def _read(source: str | os.PathLike[str] | io.TextIOBase) -> list[GivenEvent]:
    from thenwhat.corpus.encoding import read_text, strip_control_codes  # they load every reader
    from thenwhat.models.queries import parse_queries

    if isinstance(source, os.PathLike):
        if not (path := Path(source).expanduser()).is_file():
            raise InputError(f"There is no file {path}.")
        text, name = read_text(path), str(path)
    else:
        text = strip_control_codes(source if isinstance(source, str) else source.read())
        name = str(getattr(source, "name", "the list"))
    parsed = parse_queries(text, name)
    for note in parsed.notes:
        warnings.warn(note, stacklevel=1)
    queries = list(parsed.by_place.values())
    if len(queries) > 1:
        raise InputError(f"There are {len(queries)} lists of events in {name}: give one.")
    return queries[0]["events"] if queries else []


class ContextOrderer(ContextRanker, Orderer):
    """A base for models that rank events in a context, which lets them order events without one."""

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        rankings = self.rank_in_context([OrderingInput(as_events(events)) for events in batch])
        return [ranking.ordering() for ranking in rankings]
