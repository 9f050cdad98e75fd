"""Calendar arithmetic on instants, which are seconds since 1970, for any year.

`datetime` knows only the years 1 to 9999. The Gregorian calendar repeats every 400 years, weekdays
included, so each instant is handled as its twin in the years 2000 to 2399.
"""

from datetime import datetime, timedelta
from typing import Literal

from dateutil.relativedelta import relativedelta

Unit = Literal["second", "minute", "hour", "day", "week", "month", "year"]
Interval = tuple[float, float]

MINUTE, HOUR, DAY = 60, 3600, 86_400
WEEK, MONTH, YEAR = 7 * DAY, 31 * DAY, 366 * DAY
SECONDS: dict[Unit, int] = {
    "second": 1,
    "minute": MINUTE,
    "hour": HOUR,
    "day": DAY,
    "week": WEEK,
    "month": MONTH,
    "year": YEAR,
}
_CYCLE = 146_097 * DAY
_EPOCH, _FIRST_TWIN = datetime(1970, 1, 1), datetime(2000, 1, 1)
_FIRST_TWIN_SECONDS = (_FIRST_TWIN - _EPOCH).total_seconds()


def instant(year: int, month: int = 1, day: int = 1) -> float:
    """The start of a day. The year 0 is 1 BC, and a month or a day may overflow."""
    years, month_index = divmod(month - 1, 12)
    cycles, year_in_cycle = divmod(year + years - _FIRST_TWIN.year, 400)
    first = datetime(_FIRST_TWIN.year + year_in_cycle, month_index + 1, 1)
    return cycles * _CYCLE + (first - _EPOCH).total_seconds() + (day - 1) * DAY


def twin(moment: float) -> datetime:
    """A `datetime` with the instant's month, day, weekday and time of day."""
    return _FIRST_TWIN + timedelta(seconds=(moment - _FIRST_TWIN_SECONDS) % _CYCLE)


def year_of(moment: float) -> int:
    return twin(moment).year + 400 * int((moment - _FIRST_TWIN_SECONDS) // _CYCLE)


def start_of_day(moment: float) -> float:
    return moment - moment % DAY


def shifted(moment: float, amount: float, unit: Unit) -> float:
    if unit not in ("month", "year"):
        return moment + amount * SECONDS[unit]
    cycles, months = divmod(round(amount * (12 if unit == "year" else 1)), 400 * 12)
    start = twin(moment)
    return moment + cycles * _CYCLE + (start + relativedelta(months=months) - start).total_seconds()


def enclosing(moment: float, unit: Unit) -> Interval:
    """The calendar year, month, week or day that holds an instant."""
    if unit == "year":
        return instant(year_of(moment)), instant(year_of(moment) + 1)
    if unit == "month":
        year, month = year_of(moment), twin(moment).month
        return instant(year, month), instant(year, month + 1)
    if unit == "week":
        monday = start_of_day(moment) - twin(moment).weekday() * DAY
        return monday, monday + WEEK
    start = moment - moment % SECONDS[unit]
    return start, start + SECONDS[unit]


def label(start: float, end: float) -> str:
    """An interval in ISO 8601, no more precise than it is: "1931", "2026-03-04T09:55", "300 BC"."""
    length = end - start
    if length <= MINUTE:
        return _formatted(start, "-%m-%dT%H:%M" + ("" if length == MINUTE else ":%S"))
    if length < DAY:
        return f"{_formatted(start, '-%m-%dT%H:%M')}/{twin(end):%H:%M}"
    units: dict[Unit, str] = {"year": "", "month": "-%m", "day": "-%m-%d"}
    is_aligned = (
        enclosing(start, unit)[0] == start and enclosing(end, unit)[0] == end for unit in units
    )
    pattern = next(
        (p for p, fits in zip(units.values(), is_aligned, strict=True) if fits), units["day"]
    )
    first, last = _formatted(start, pattern), _formatted(end - 1, pattern)
    return first if first == last else f"{first}/{last}"


def _formatted(moment: float, pattern: str) -> str:
    year, rest = year_of(moment), twin(moment).strftime(pattern)
    return f"{year:04}{rest}" if year > 0 else f"{1 - year}{rest} BC"
