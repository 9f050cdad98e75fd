"""All the events of a document in time order, however many they are."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from thenwhat.errors import InputError
from thenwhat.models.model import Model
from thenwhat.protocols import Ordering
from thenwhat.text import Offsets
from thenwhat.types import Event

_SENTENCES_BESIDE = 3
_WINDOWS_AT_A_TIME = 8


class Told(NamedTuple):
    text: str
    sentences: Sequence[Offsets]
    events: Sequence[Event]  # in the order of the text


class Timeline(NamedTuple):
    order: list[int]  # indices of the events, the earliest first
    windows: int
    too_long: int  # pairs of neighbours that the model could not read, and that keep their order
    abridged: int  # windows in which it read only the text nearest to the events


def timeline_of(told: Told, model: Model, window: int) -> Timeline:
    """Windows of events overlap by half. An event goes by the mean of its places in them."""
    windows = [*_windows(range(len(told.events)), window)]
    found = [
        one
        for start in range(0, len(windows), _WINDOWS_AT_A_TIME)
        for one in _orderings(told, model, windows[start : start + _WINDOWS_AT_A_TIME])
    ]
    places = defaultdict(list)
    votes: Counter[tuple[int, int]] = Counter()
    for events, ordering in found:
        in_time = [events[at] for at in ordering.order] if ordering else events
        votes.update(combinations(in_time, 2))
        for event, place in zip(in_time, events, strict=True):
            places[event].append(place)
    order = _with_neighbours_put_right(sorted(places, key=lambda at: fmean(places[at])), votes)
    read = [ordering for _, ordering in found if ordering]
    return Timeline(order, len(read), len(found) - len(read), sum(one.unread > 0 for one in read))


def _with_neighbours_put_right(order: list[int], votes: Counter[tuple[int, int]]) -> list[int]:
    """Means blur what only one window has seen, as at the edge of another."""
    for last in range(1, len(order)):
        for at in range(last, 0, -1):
            first, second = order[at - 1 : at + 1]
            if votes[first, second] >= votes[second, first]:
                break
            order[at - 1 : at + 1] = second, first
    return order


def _windows(events: range, size: int) -> Iterator[range]:
    last = max(len(events) - size, 0)
    starts = [*range(0, last, size // 2), last] if events else []
    return (events[start : start + size] for start in starts)


def _orderings(
    told: Told, model: Model, windows: Sequence[range]
) -> Iterator[tuple[range, Ordering | None]]:
    """A window that is too long for the model is read as smaller ones."""
    batch, contexts = zip(*(_excerpt(told, window) for window in windows), strict=True)
    try:
        found = model.order_many(batch, contexts=contexts if model.reads_context else None)
    except InputError:
        if len(windows) > 1:
            smaller = [[window] for window in windows]
        elif (size := len(windows[0])) > 2:
            smaller = [[*_windows(windows[0], (size + 1) // 2)]]
        else:
            yield windows[0], None
            return
        for some in smaller:
            yield from _orderings(told, model, some)
    else:
        yield from zip(windows, found, strict=True)


def _excerpt(told: Told, window: range) -> tuple[list[Event], str]:
    events = [told.events[at] for at in window]
    first = max(events[0].sentence - _SENTENCES_BESIDE, 0)
    around = told.sentences[first : events[-1].sentence + _SENTENCES_BESIDE + 1]
    start, end = around[0][0], around[-1][1]
    moved = [replace(event, start=event.start - start, end=event.end - start) for event in events]
    return moved, told.text[start:end]
