"""Find the day that a document's "yesterday" and "on Monday" count from. It is never today's."""

import datetime
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from thenwhat.errors import InputError
from thenwhat.timelines.attachment import Mention
from thenwhat.timelines.expressions import find_times
from thenwhat.timelines.instants import DAY, WEEK, YEAR, enclosing, twin
from thenwhat.timelines.resolution import Setting, assumed_day, resolve
from thenwhat.timelines.structure import Structure, is_past_perfect, is_to_come
from thenwhat.timelines.time_readers import TimeExpression
from thenwhat.timelines.types import ResolvedTime

_ASSUMED_YEAR = 2025  # places "ten years ago" among the stated years of a text with no date


class _Cycle(NamedTuple):
    """The costs, in periods, of reading the weekdays or the months of a text in some order."""

    period: float
    crossing: float  # of running over the end of a week or a year
    going_back: float  # of "On Friday ... On Monday" going back in time


_WEEK, _YEAR = _Cycle(WEEK, 0.22, 0.15), _Cycle(YEAR, 0.6, 0.7)


def parse_date(date: str | datetime.date) -> ResolvedTime:
    """The day of a date that the user gives for a document."""
    if isinstance(date, datetime.date):
        return day_of(TimeExpression(0, 0, year=date.year, month=date.month, day=date.day))
    times = find_times(date) if isinstance(date, str) else []
    if len(times) != 1 or None in (times[0].year, times[0].month, times[0].day):
        raise InputError(f"A date needs a year, a month and a day, as in 2024-03-15, not {date!r}.")
    return day_of(times[0])


def day_of(expression: TimeExpression) -> ResolvedTime:
    """The day of a dateline, which is on no calendar if it has no year."""
    today = assumed_day(_ASSUMED_YEAR, 12, 31)
    day = TimeExpression(0, 0, year=expression.year, month=expression.month, day=expression.day)
    label = f"--{expression.month:02}-{expression.day:02}"
    return resolve(day, Setting(today, today, tense=-1), label)


def tense_of(structure: Structure, mention: Mention) -> int:
    """1 if a mention's event is still to come, and otherwise -1."""
    if not mention.events:
        return -1
    first = mention.events[0]
    event = structure.events[first]
    if is_to_come(event) or (mention.expression.bound == "until" and event.tense != "past"):
        return 1
    if event.tense == "past" or event.aspect == "perfect" or mention.is_heading:
        return -1
    if event.tense == "present":
        return 1 if event.factuality != "state" and mention.expression.bound == "in" else -1
    governor = structure.events[structure.parent.get(first, first)]
    is_planned = event.factuality in ("modal", "hypothetical", "command")
    return 1 if is_planned or (is_to_come(governor) and event.pos != "noun") else -1


def assume_today(structure: Structure, mentions: Sequence[Mention], is_news: bool) -> ResolvedTime:
    """For a text with no date, the day on which its weekdays and months make the most sense."""
    years = [
        (m.expression.year, tense_of(structure, m))
        for m in mentions
        if m.expression.year is not None
    ]
    latest = max((year for year, tense in years if tense < 0), default=None)
    year = (
        _ASSUMED_YEAR
        if latest is None
        else latest + 2
        if is_news and latest > 1980
        else max(latest + 2, _ASSUMED_YEAR)
    )
    year = min(
        [year, *(y - 1 for y, tense in years if tense > 0 and (latest is None or y > latest))]
    )
    open_ended = [
        m
        for m in mentions
        if m.events and m.expression.year is None and not (m.expression.shift or m.expression.step)
    ]
    months = [m for m in open_ended if m.expression.month is not None]
    weekdays = [
        m for m in open_ended if m.expression.month is None and m.expression.weekday is not None
    ]
    shifts = [
        m.expression.shift for m in mentions if m.expression.shift and m.expression.counts_from_now
    ]
    # Nobody says "on Monday" of the day that they also call "yesterday".
    near = [-shift.amount for shift in shifts if shift.unit == "day" and -1 <= shift.amount <= 0]
    days_clear = max(near, default=-1) + 1
    months_clear = (
        45 if any(shift.unit == "month" for shift in shifts) else 10 if shifts or weekdays else 0
    )
    month = min(
        range(12, 0, -1),
        key=lambda month: _cost(
            structure, months, assumed_day(year, month, 25), _YEAR, months_clear, is_news
        ),
    )
    days = [assumed_day(year, month, day) for day in range(28, 21, -1)]
    days.sort(key=lambda day: abs(twin(day.start).weekday() - 3))
    return min(days, key=lambda day: _cost(structure, weekdays, day, _WEEK, days_clear, is_news))


def _cost(
    structure: Structure,
    mentions: Sequence[Mention],
    today: ResolvedTime,
    cycle: _Cycle,
    days_clear: float,
    is_news: bool,
) -> float:
    """How odd the text would be, had it been written on this day."""
    tenses = [tense_of(structure, mention) for mention in mentions]
    times = [
        resolve(m.expression, Setting(today, today, tense), "")
        for m, tense in zip(mentions, tenses, strict=True)
    ]
    starts = [time.start for time in times]
    cost = (max([*starts, today.start]) - min([*starts, today.start])) / cycle.period
    past = [(m, time) for m, time, tense in zip(mentions, times, tenses, strict=True) if tense < 0]
    cost += 0.5 * any(today.end - time.end < days_clear * DAY for _, time in past)
    cost += 0.5 * any(
        tense > 0 and start <= today.start for start, tense in zip(starts, tenses, strict=True)
    )
    unit = "week" if cycle is _WEEK else "year"
    cost += cycle.crossing * (len({enclosing(time.start, unit) for _, time in past}) > 1)
    for (first, earlier), (second, later) in pairwise(past):
        event = structure.events[second.events[0]]
        if is_past_perfect(event):
            cost += later.start > earlier.start
        elif is_news:
            is_report = [structure.is_report(m.events[0]) for m in (first, second)]
            is_forward = is_report[1] and not is_report[0]
            cost += (0.4 if any(is_report) else 0.15) * (
                later.start < earlier.start if is_forward else later.start > earlier.start
            )
        elif second.expression.start < event.start and not second.is_heading:
            cost += cycle.going_back * (later.start < earlier.start)
    return cost
