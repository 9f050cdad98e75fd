"""The document creation time: the day that a text's "yesterday" and "on Monday" count from."""

import datetime
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from thenwhat.errors import InputError
from thenwhat.timelines.attachment import Mention
from thenwhat.timelines.structure import Structure, is_flashback, is_to_come
from thenwhat.timelines.times.expressions import find_times
from thenwhat.timelines.times.instants import DAY, SECONDS, Unit, enclosing, twin
from thenwhat.timelines.times.readers import TimeExpression
from thenwhat.timelines.times.resolution import Setting, assumed_day, resolve
from thenwhat.timelines.types import ResolvedTime

_ASSUMED_YEAR = 2025  # places "ten years ago" among the stated years of a text with no date
_FIRST_NEWS_YEAR = 1980  # news that names a later year is taken to be from about then


class _Cycle(NamedTuple):
    """The costs, in weeks or years, of reading weekdays or months in some order."""

    unit: Unit
    crossing: float  # of running over the end of a week or a year
    going_back: float  # of "On Friday ... On Monday" going back in time


_WEEK, _YEAR = _Cycle("week", 0.22, 0.15), _Cycle("year", 0.6, 0.7)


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


def infer_creation_time(
    structure: Structure, mentions: Sequence[Mention], is_news: bool
) -> ResolvedTime:
    """For a text with no date, the day on which its weekdays and months make the most sense."""
    year = _assume_year(structure, mentions, is_news)
    months, weekdays, shifts = [], [], []
    for mention in mentions:
        expression = mention.expression
        if expression.shift and expression.counts_from_now:
            shifts.append(expression.shift)
        if not mention.events or expression.year is not None or expression.shift or expression.step:
            continue
        if expression.month is not None:
            months.append(mention)
        elif expression.weekday is not None:
            weekdays.append(mention)

    # Nobody says "in May" of the month that they also call "last month", and so for days.
    has_last_month = any(shift.unit == "month" for shift in shifts)
    margin = 45 if has_last_month else 10 if shifts or weekdays else 0
    margin += round(_days_told(mentions))
    implausibility = partial(_implausibility, structure, months, _YEAR, margin, is_news)
    month = min(range(12, 0, -1), key=lambda month: implausibility(assumed_day(year, month, 25)))

    named_days = (
        shift.amount for shift in shifts if shift.unit == "day" and -1 <= shift.amount <= 0
    )
    margin = 1 - int(min(named_days, default=1))
    days = [assumed_day(year, month, day) for day in range(28, 21, -1)]
    days.sort(key=lambda day: abs(twin(day.start).weekday() - 3))  # midweek, other things equal
    return min(days, key=partial(_implausibility, structure, weekdays, _WEEK, margin, is_news))


def _days_told(mentions: Sequence[Mention]) -> float:
    """The longest "two months later", for which there must be room before today."""
    shifts = (mention.expression.shift for mention in mentions)
    steps = [
        s.amount * SECONDS[s.unit] for s in shifts if s and not s.from_now and s.unit != "year"
    ]
    return max([0, *steps]) / DAY


def _assume_year(structure: Structure, mentions: Sequence[Mention], is_news: bool) -> int:
    """A year after those that the text tells in the past tense, and before those to come."""
    past: list[int] = []
    future: list[int] = []
    for mention in mentions:
        if (stated := mention.expression.year) is not None:
            (future if tense_of(structure, mention) > 0 else past).append(stated)
    latest = max(past, default=0)
    is_contemporary = is_news and latest >= _FIRST_NEWS_YEAR
    year = latest + 2 if is_contemporary else max(latest + 2, _ASSUMED_YEAR)
    return min([year, *(stated - 1 for stated in future if stated > latest)])


def _implausibility(
    structure: Structure,
    mentions: Sequence[Mention],
    cycle: _Cycle,
    margin_in_days: int,
    is_news: bool,
    today: ResolvedTime,
) -> float:
    """How implausible this creation time is. Writers mostly mention times near their own."""
    past: list[tuple[Mention, ResolvedTime]] = []
    future: list[tuple[Mention, ResolvedTime]] = []
    for mention in mentions:
        tense = tense_of(structure, mention)
        time = resolve(mention.expression, Setting(today, today, tense), "")
        (future if tense > 0 else past).append((mention, time))
    starts = [today.start, *(time.start for _, time in past + future)]
    cost = (max(starts) - min(starts)) / SECONDS[cycle.unit]
    cost += 0.5 * any(today.end - time.end < margin_in_days * DAY for _, time in past)
    cost += 0.5 * any(time.start <= today.start for _, time in future)
    cost += cycle.crossing * (len({enclosing(time.start, cycle.unit) for _, time in past}) > 1)
    for (first, first_time), (second, second_time) in pairwise(past):
        direction, weight = _expected_step(structure, first, second, cycle, is_news)
        cost += weight * (direction * (second_time.start - first_time.start) < 0)
    return cost


def _expected_step(
    structure: Structure, first: Mention, second: Mention, cycle: _Cycle, is_news: bool
) -> tuple[int, float]:
    """Whether the second time should be later (1) or earlier (-1), and the cost if it is not."""
    event = structure.events[second.events[0]]
    if is_flashback(event):
        return -1, 1.0
    if is_news:
        was_report, is_report = (structure.is_report(m.events[0]) for m in (first, second))
        return (1 if is_report and not was_report else -1), 0.4 if was_report or is_report else 0.15
    is_fronted = second.expression.start < event.start and not second.is_heading
    return 1, cycle.going_back if is_fronted else 0.0
