"""Turn the events that a person types into ones like the extracted events that models learn on."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from thenwhat.errors import InputError
from thenwhat.protocols import ContextRanker, Orderer, Ordering
from thenwhat.srl import load_labeller
from thenwhat.srl.extraction import main_verbs
from thenwhat.text import clean, encodable
from thenwhat.types import Event, OrderingInput


def as_events(items: Sequence[str | Event], find_verbs: bool = True) -> list[Event]:
    """Validate and convert a list of events. Finding verbs loads the tagger, and so torch."""
    if isinstance(items, str):
        raise InputError("Give a list of events, not one string.")
    if not isinstance(items, Iterable):
        raise InputError(f"Give a list of events, not {type(items).__name__}.")
    return [as_event(item, f"Event {i}", find_verbs) for i, item in enumerate(items, start=1)]


def as_event(item: object, label: str, find_verbs: bool = True) -> Event:
    """Validate and convert one event, which errors call `label`."""
    if isinstance(item, Event):
        if not item.text.strip():
            raise InputError(f"{label} is empty.")
        return replace(item, predicate=encodable(item.predicate), text=encodable(item.text))
    if not isinstance(item, str):
        raise InputError(f"{label} is {type(item).__name__}, not text.")
    text = clean(encodable(item)).rstrip(". ")
    if not text:
        raise InputError(f"{label} is empty.")
    [verb] = main_verbs(load_labeller(), [text]) if find_verbs else [""]
    return Event(verb, text)


class ContextOrderer(ContextRanker, Orderer):
    """A base for models that rank events in a context, which lets them order events without one."""

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        rankings = self.rank_in_context([OrderingInput(as_events(events)) for events in batch])
        return [ranking.ordering() for ranking in rankings]
