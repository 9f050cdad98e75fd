"""Events that a person typed, made to look like the extracted ones that a model was trained on."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from thenwhat.errors import InputError
from thenwhat.protocols import ContextRanker, Orderer, Ordering
from thenwhat.srl import load_labeller
from thenwhat.srl.extraction import main_verbs
from thenwhat.text import clean, encodable
from thenwhat.types import Event, OrderingInput


def as_events(given: Sequence[str | Event], finds_verbs: bool = True) -> list[Event]:
    """Finding verbs takes the tagger, and so torch."""
    if isinstance(given, str):
        raise InputError("Give a list of events, not one string.")
    if not isinstance(given, Iterable):
        raise InputError(f"Give a list of events, not {type(given).__name__}.")
    return [as_event(one, f"Event {at}", finds_verbs) for at, one in enumerate(given, start=1)]


def as_event(given: object, called: str, finds_verbs: bool = True) -> Event:
    if isinstance(given, Event):
        if not given.text.strip():
            raise InputError(f"{called} is empty.")
        return replace(given, predicate=encodable(given.predicate), text=encodable(given.text))
    if not isinstance(given, str):
        raise InputError(f"{called} is {type(given).__name__}, not text.")
    text = clean(encodable(given)).rstrip(". ")
    if not text:
        raise InputError(f"{called} is empty.")
    [verb] = main_verbs(load_labeller(), [text]) if finds_verbs else [""]
    return Event(verb, text)


# MERGED A model that ranks events in their context can order them without one too.
class SceneOrderer(ContextRanker, Orderer):
    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        rankings = self.rank_in_context([OrderingInput(as_events(events)) for events in batch])
        return [ranking.ordering() for ranking in rankings]
