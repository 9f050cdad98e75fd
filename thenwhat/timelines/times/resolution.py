"""Resolve a time expression against the time of writing, or against the story's last time."""

from typing import NamedTuple

from thenwhat.timelines.times import instants
from thenwhat.timelines.times.instants import (
    DAY,
    HOUR,
    MINUTE,
    SECONDS,
    WEEK,
    Interval,
    instant,
    twin,
)
from thenwhat.timelines.times.readers import Shift, TimeExpression
from thenwhat.timelines.types import ResolvedTime

_DAWN, _NOON, _NIGHTFALL = 5 * HOUR, 12 * HOUR, 20 * HOUR


class Setting(NamedTuple):
    """What an expression is resolved against."""

    now: ResolvedTime  # for "yesterday"
    reference: ResolvedTime  # for "the next day" and "at 9 p.m."
    # -1 or 1 if "Monday" or "in March" is the last before `now` or the first after it. With 0 it
    # is the one that suits `reference`.
    tense: int = 0
    looks_back: bool = False  # the event is a past perfect, so no later than the reference
    # A time of day further behind the reference is on the next day. With 0, nothing goes back.
    max_step_back: float = DAY


def resolve(expression: TimeExpression, setting: Setting, words: str) -> ResolvedTime:
    """The time that an expression means. If that is on no calendar, its `words` are its label."""
    base = _base(expression, setting)
    start, end = _days(expression, setting, base)
    if (expression.clock or expression.part_of_day) and end - start <= WEEK:
        start, end = _time_of_day(expression, setting, instants.start_of_day(start))
    elif expression.lean is not None and not (expression.shift and not expression.shift.amount):
        start, end = _third(start, end, expression.lean)
    is_vague = expression.shift is not None and expression.shift.is_vague
    is_day_known = expression.names_a_day or base.length <= DAY
    anchored = expression.year is not None or (base.anchored and is_day_known and not is_vague)
    anchored = anchored and expression.age is None
    label = instants.label(start, end) if anchored else " ".join(words.split())
    offset = expression.utc_offset or 0
    if anchored and expression.utc_offset is not None:
        label = instants.label(start - offset, end - offset) + "Z"
    return ResolvedTime(label, start - offset, end - offset, anchored)


def _base(expression: TimeExpression, setting: Setting) -> ResolvedTime:
    if expression.shift or expression.step:
        return setting.now if expression.counts_from_now else setting.reference
    return setting.now if setting.tense and expression.names_a_day else setting.reference


def _days(expression: TimeExpression, setting: Setting, base: ResolvedTime) -> Interval:
    """The interval that an expression means, were it to give no time of day."""
    year, month, shift = expression.year, expression.month, expression.shift
    moment = base.start if base.length <= DAY else (base.start + base.end) / 2
    if shift:
        start, end = _shifted(moment, shift, base)
        if month is not None and shift.unit == "year":
            return _in_year(expression, instants.year_of(start))
        if expression.weekday is not None and shift.unit == "week":
            start = instants.enclosing(start, "week")[0] + expression.weekday * DAY
            return start, start + (expression.days or 1) * DAY
        return start, end
    if year is not None:
        return _in_year(expression, year)
    if not expression.names_a_day:
        return instants.enclosing(moment, "day")
    year = instants.year_of(moment)
    if month is not None:
        choices = [_in_year(expression, year + years) for years in (-1, 0, 1)]
    elif expression.day is not None:
        days = (instant(year, twin(moment).month + i, expression.day) for i in (-1, 0, 1))
        choices = [(start, start + DAY) for start in days]
    else:
        day = instants.enclosing(moment, "week")[0] + (expression.weekday or 0) * DAY
        length = (expression.days or 1) * DAY
        choices = [(day + i * WEEK, day + i * WEEK + length) for i in (-1, 0, 1)]
    return _choose(choices, expression, setting, base)


def _choose(
    choices: list[Interval], expression: TimeExpression, setting: Setting, base: ResolvedTime
) -> Interval:
    """Choose among the same weekday or month in the base's own period and in those around it."""
    previous, current, following = choices
    if step := expression.step:
        if step.amount < 0:
            return current if current[1] <= base.start else previous
        return following if step.amount > 0 and current[0] < base.end else current
    if setting.tense < 0 or (setting.looks_back and not setting.tense):
        return current if current[0] < base.end else previous
    if setting.tense > 0:
        return current if current[1] > base.start else following
    # A story goes forward, unless that would take it most of the way round.
    period = following[0] - current[0]
    tolerance = period * (0.3 if period == WEEK else 0.5) if setting.max_step_back else 0
    is_far_behind = base.start - current[1] >= tolerance
    return following if is_far_behind and setting.max_step_back < DAY else current


def _shifted(moment: float, shift: Shift, base: ResolvedTime) -> Interval:
    target = instants.shifted(moment, shift.amount, shift.unit)
    if shift.is_calendar or shift.unit in ("day", "month", "year"):
        is_fraction = shift.amount % 1 and shift.unit == "year"
        return instants.enclosing(target, "month" if is_fraction else shift.unit)
    if shift.unit == "week":
        return instants.enclosing(target, "day")
    if base.length < DAY:
        return target, target + base.length
    target += _NOON if base.length == DAY else 0
    return target, target + min(SECONDS[shift.unit], MINUTE)


def _in_year(expression: TimeExpression, year: int) -> Interval:
    month, day = expression.month, expression.day
    if month is None:
        return instant(year), instant(year + (expression.years or 1))
    if day is None:
        return instant(year, month), instant(year, month + (expression.months or 1))
    return instant(year, month, day), instant(year, month, day + 1)


def _third(start: float, end: float, lean: int) -> Interval:
    """The early, middle or late part of an interval, in whole units of the next size down."""
    length = end - start
    units: list[instants.Unit] = ["year", "month", "day", "hour"]
    unit = next((unit for unit in units if length > 2 * SECONDS[unit]), units[-1])
    edges = (start + length * (lean + i) / 3 + SECONDS[unit] / 2 for i in (1, 2))
    first, last = (instants.enclosing(edge, unit)[0] for edge in edges)
    return (first, last) if first < last else (start, end)


def _time_of_day(expression: TimeExpression, setting: Setting, day: float) -> Interval:
    reference, part = setting.reference, expression.part_of_day
    is_precise = reference.length < DAY
    start, end = expression.clock or part or (0, DAY)
    if not expression.clock and expression.lean is not None:
        start, end = _third(start, end, expression.lean)
    if expression.is_twelve_hour:
        is_same_day = is_precise and instants.start_of_day(reference.start) == day
        start %= _NOON
        if _is_afternoon(start, part, reference.start - day if is_same_day else None):
            start += _NOON
        end = start + MINUTE
    if expression.clock and part and start < _DAWN and part[0] > _NOON:
        day += DAY  # "2 a.m. on Friday night"
    if is_precise and not expression.names_a_day:
        day += DAY * _days_on(day + start, day + end, setting, is_clock=bool(expression.clock))
    return day + start, day + end


def _days_on(start: float, end: float, setting: Setting, is_clock: bool) -> int:
    """1 or -1 if a time of day, put on the reference's day, has really crossed midnight."""
    behind, ahead = setting.reference.start - end, start - setting.reference.end
    if setting.looks_back:
        return -1 if ahead > 6 * HOUR else 0
    if is_clock and start % DAY < _DAWN and setting.reference.start % DAY >= _NIGHTFALL:
        return 1  # "on Monday night", and then "by 3 a.m."
    is_story = setting.max_step_back <= _NOON
    if behind > setting.max_step_back or (behind >= 0 and is_story and not is_clock):
        return 1
    return -1 if ahead > 20 * HOUR and setting.max_step_back < DAY else 0


def _is_afternoon(morning: float, part: Interval | None, reference: float | None) -> bool:
    """Whether a time with no a.m. or p.m., given as its seconds before noon, is after noon."""
    if part:
        return part[0] >= _NOON and not (part[0] >= 20 * HOUR and morning < _DAWN)
    if reference is None:
        return morning < 6 * HOUR
    # The nearer to the story's time, with a leaning to go forward.
    return 6 * HOUR < (morning - reference - 3 * HOUR) % DAY < 18 * HOUR


def assumed_day(year: int, month: int, day: int) -> ResolvedTime:
    """A day to count from when the text has no date. It is never shown."""
    start = instant(year, month, day)
    return ResolvedTime("", start, start + DAY, anchored=False)
