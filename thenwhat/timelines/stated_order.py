"""Make a model's `order` and `insert` honour the times that its events state."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from thenwhat.protocols import Ordering, ScoredOrder
from thenwhat.timelines.times.expressions import combined, find_times, modifies_a_noun
from thenwhat.timelines.times.readers import TimeExpression
from thenwhat.timelines.times.resolution import Setting, assumed_day, resolve

Precedence = NDArray[np.bool_]  # [i, j] is true if event i is stated to come before event j

# The events have no date. Two are in order if some of these days would put them so, and none
# would reverse them: "last Friday" is before "this morning", but not always "three days ago".
_POSSIBLE_TODAYS = [assumed_day(*day) for day in [(2024, 1, 29), (2027, 6, 17), (2035, 12, 23)]]
# In its year and week, months and weekdays have their calendar order.
_STORY_DAY = assumed_day(2001, 7, 4)
_SUBORDINATE = re.compile(r"(?i)\b(?:that|which|who|after|before|since|because|until)\s+\w")


def stated_precedence(texts: Sequence[str]) -> Precedence | None:
    """Which events their stated times put before which, or None if they order no pair."""
    times = {i: time for i, text in enumerate(texts) if (time := _time_of(text))}
    if len(times) < 2:
        return None
    scales = np.array([_scale(time) for time in times.values()])
    is_before = np.zeros((len(times), len(times)), bool)
    for today in _POSSIBLE_TODAYS:
        starts, ends = np.array(
            [_limits(time, Setting(today, _STORY_DAY)) for time in times.values()]
        ).T
        is_before |= ends[:, None] <= starts
    precedence = np.zeros((len(texts), len(texts)), bool)
    precedence[np.ix_(list(times), list(times))] = (
        is_before & ~is_before.T & (scales[:, None] == scales)
    )
    return precedence if precedence.any() else None


def reordered(ordering: Ordering, precedence: Precedence) -> Ordering:
    """Sort the dated events among their own places, and leave the rest where the model put them."""
    is_dated = np.asarray((precedence | precedence.T).any(0))
    dated = [event for event in ordering.order if is_dated[event]]
    edges = precedence[np.ix_(dated, dated)]
    waiting_for, in_time = edges.sum(0).astype(float), []
    for _ in dated:
        first = int(waiting_for.argmin())
        in_time.append(dated[first])
        waiting_for -= edges[first]
        waiting_for[first] = math.inf
    next_dated = iter(in_time)
    order = [next(next_dated) if is_dated[event] else event for event in ordering.order]
    return replace(ordering, order=order)


def violations(precedence: Precedence, scored: ScoredOrder) -> int:
    """How many stated pairs an order has the wrong way round."""
    return int(np.tril(precedence[np.ix_(scored.order, scored.order)]).sum())


def allowed_places(precedence: Precedence) -> list[bool]:
    """For each place among the other events, whether the last event's time lets it go there."""
    earlier, later = precedence[:-1, -1], precedence[-1, :-1]
    conflicts = [earlier[place:].sum() + later[:place].sum() for place in range(len(precedence))]
    fewest = min(conflicts)
    return [count == fewest for count in conflicts]


def _time_of(text: str) -> TimeExpression | None:
    """An event's own time: not one that dates a thing ("a 1965 Mustang"), or another clause."""
    time = None
    for expression in find_times(text):
        if modifies_a_noun(text, expression) or expression.bound == "until":
            continue
        if _SUBORDINATE.search(text[time.end if time else 0 : expression.start]):
            break
        time = (combined(time, expression) or time) if time else expression
    return time


def _scale(time: TimeExpression) -> str:
    """Only times on one scale compare: "at 9 p.m." says nothing of "in 1990"."""
    if time.age is not None:
        return "age"
    if time.year is not None or time.counts_from_now:
        return "calendar"
    if time.shift or time.step or not time.names_a_day:
        return "story"
    return "year" if time.month is not None else "month" if time.day is not None else "week"


def _limits(time: TimeExpression, setting: Setting) -> tuple[float, float]:
    resolved = resolve(time if time.age is None else replace(time, year=time.age), setting, "")
    if time.bound == "before":
        return -math.inf, resolved.start
    return (resolved.end, math.inf) if time.bound == "after" else (resolved.start, resolved.end)
