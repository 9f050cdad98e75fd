"""Order all the events of a document, by merging a model's orders of overlapping windows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from thenwhat.errors import InputError
from thenwhat.models.model import Model
from thenwhat.protocols import Ordering
from thenwhat.timelines.types import Narrative
from thenwhat.types import Event

_CONTEXT_SENTENCES = 3
_WINDOWS_PER_BATCH = 8


class WindowedOrder(NamedTuple):
    order: list[int]  # indices of the events, the earliest first
    notes: list[str]


def order_in_windows(narrative: Narrative, model: Model, window: int) -> WindowedOrder:
    """Order windows that overlap by half, and sort the events by their mean position in them."""
    windows = list(_windows(range(len(narrative.events)), window))
    results = [
        result
        for start in range(0, len(windows), _WINDOWS_PER_BATCH)
        for result in _orderings(narrative, model, windows[start : start + _WINDOWS_PER_BATCH])
    ]
    positions = defaultdict(list)
    votes: Counter[tuple[int, int]] = Counter()  # how often the first came before the second
    for events, ordering in results:
        in_time = [events[i] for i in ordering.order] if ordering else events
        votes.update(combinations(in_time, 2))
        for event, position in zip(in_time, events, strict=True):
            positions[event].append(position)
    by_mean = sorted(positions, key=lambda event: fmean(positions[event]))
    orderings = [ordering for _, ordering in results if ordering]
    notes = []
    if len(orderings) > 1:
        notes.append(
            f"The model read {len(narrative.events):,} events in {len(orderings):,} overlapping "
            f"windows of up to {window}, so it compared none that lie further apart."
        )
    if too_long := len(results) - len(orderings):
        notes.append(f"Neighbouring pairs that were too long for the model: {too_long:,}.")
    if abridged := sum(ordering.unread > 0 for ordering in orderings):
        notes.append(f"Windows read with only the text nearest to the events: {abridged:,}.")
    return WindowedOrder(_swap_outvoted_neighbours(by_mean, votes), notes)


def _swap_outvoted_neighbours(order: list[int], votes: Counter[tuple[int, int]]) -> list[int]:
    """Insertion-sort by the votes, since means blur a pair that only one window has seen."""
    for last in range(1, len(order)):
        for i in range(last, 0, -1):
            first, second = order[i - 1 : i + 1]
            if votes[first, second] >= votes[second, first]:
                break
            order[i - 1 : i + 1] = second, first
    return order


def _windows(events: range, size: int) -> Iterator[range]:
    last = max(len(events) - size, 0)
    starts = [*range(0, last, size // 2), last] if events else []
    return (events[start : start + size] for start in starts)


def _orderings(
    narrative: Narrative, model: Model, windows: Sequence[range]
) -> Iterator[tuple[range, Ordering | None]]:
    """Order each window, splitting any that is too long. A pair that is too long gets None."""
    batch, contexts = zip(*(_excerpt(narrative, window) for window in windows), strict=True)
    try:
        orderings = model.order_many(batch, contexts=contexts if model.reads_context else None)
    except InputError:
        if len(windows) > 1:
            smaller = [[window] for window in windows]
        elif (size := len(windows[0])) > 2:
            smaller = [list(_windows(windows[0], (size + 1) // 2))]
        else:
            yield windows[0], None
            return
        for retry in smaller:
            yield from _orderings(narrative, model, retry)
    else:
        yield from zip(windows, orderings, strict=True)


def _excerpt(narrative: Narrative, window: range) -> tuple[list[Event], str]:
    """A window's events and the text around them, with offsets into that text."""
    events = [narrative.events[i] for i in window]
    first = max(events[0].sentence - _CONTEXT_SENTENCES, 0)
    around = narrative.sentences[first : events[-1].sentence + _CONTEXT_SENTENCES + 1]
    start, end = around[0][0], around[-1][1]
    shifted = [replace(event, start=event.start - start, end=event.end - start) for event in events]
    return shifted, narrative.text[start:end]
