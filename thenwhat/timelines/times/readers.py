"""Read the meaning of each kind of time expression. dateutil parses the dates and clock times."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from dateutil import parser

from thenwhat.timelines.times import patterns
from thenwhat.timelines.times.instants import HOUR, MINUTE, Interval, Unit

Bound = Literal["in", "before", "after", "since", "until"]
Fields = dict[str, Any]  # of a `TimeExpression`


class Shift(NamedTuple):
    """A distance from the time of writing ("ago"), or else from the story's time ("earlier")."""

    amount: float
    unit: Unit
    from_now: bool
    is_calendar: bool = False  # "last week" is a whole week, and "a week ago" is about a day
    is_vague: bool = False  # "years later"


@dataclass(frozen=True)
class TimeExpression:
    """What the words from `start` to `end` say of a time. What they leave open is None."""

    start: int
    end: int
    year: int | None = None  # 0 is 1 BC
    years: int | None = None  # the length of a decade or a century
    age: int | None = None  # "at the age of 19", which needs a year of birth
    month: int | None = None
    months: int | None = None  # the length of a season or a quarter
    day: int | None = None
    weekday: int | None = None  # 0 is Monday
    days: int | None = None  # the length of a weekend
    part_of_day: Interval | None = None  # in seconds from midnight, as is `clock`
    clock: Interval | None = None
    is_twelve_hour: bool | None = None  # "at 7:30", which may be a.m. or p.m.
    utc_offset: int | None = None  # in seconds
    shift: Shift | None = None
    step: Shift | None = None  # to a named weekday, month or season: "last Friday"
    lean: int | None = None  # -1 for "early in", 0 for "mid", 1 for "late in"
    bound: Bound = "in"

    @property
    def names_a_day(self) -> bool:
        """Whether it says more than a time of day."""
        return any(
            v is not None for v in (self.year, self.month, self.day, self.weekday, self.shift)
        )

    @property
    def counts_from_now(self) -> bool:
        relative = self.shift or self.step
        return bool(relative and relative.from_now)


class _FixedCentury(parser.parserinfo):
    """dateutil would take the century of a two-digit year from today's date."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if year >= 100 else year + (2000 if year < 69 else 1900)


_PARSERS = {dayfirst: parser.parser(_FixedCentury(dayfirst)) for dayfirst in (False, True)}
# A field that the text gives is the same under both defaults. Both are leap years.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 2)
_DIRECTIONS = {
    **dict.fromkeys(["last", "past", "previous", "preceding", "before", "prior"], -1),
    **dict.fromkeys(["ago", "earlier", "previously", "beforehand", "back"], -1),
    **dict.fromkeys(["next", "following", "coming", "after"], 1),
}


def read_date(text: str, dayfirst: bool = False) -> Fields | None:
    """`dayfirst` settles a date such as 03/04/2020."""
    text = re.sub(r"\b(?:the|of)\b|,", " ", text, flags=re.IGNORECASE)
    dayfirst = not text[:4].isdigit() and (dayfirst or bool(re.match(r"\d+\.", text)))
    with suppress(ValueError, OverflowError):
        first, second = (_PARSERS[dayfirst].parse(text, default) for default in _DEFAULTS)
        names = ("year", "month", "day")
        return {n: getattr(first, n) for n in names if getattr(first, n) == getattr(second, n)}
    return None


def _clock(text: str) -> Fields | None:
    # "UTC+1" is an hour ahead, though dateutil reads it as POSIX does.
    text, hours_ahead = re.fullmatch(r"(?s)(.*?)((?<=[A-Z])[+-]\d+)?", text).groups("0")  # type: ignore[union-attr]
    text = re.sub(r"^(\d+)\.(?=\d)", r"\1:", re.sub(r"(?i)([ap])\.m\.?", r"\1m", text))
    zones = {name: hours * HOUR for name, hours in patterns.UTC_OFFSETS.items()}
    with suppress(ValueError, OverflowError):
        time = _PARSERS[False].parse(text, _DEFAULTS[0], tzinfos=zones)
        start = time.hour * HOUR + time.minute * MINUTE + time.second + time.microsecond / 1e6
        length = 0.001 if time.microsecond else 1 if re.match(r"\d+:\d+:", text) else MINUTE
        offset = time.utcoffset()
        return {
            "clock": (start, start + length),
            "is_twelve_hour": bool(re.fullmatch(r"(?:[1-9]|1[0-2]):\d\d", text)),
            "utc_offset": None
            if offset is None
            else int(offset.total_seconds()) + int(hours_ahead) * HOUR,
        }
    return None


def _spoken_clock(text: str) -> Fields | None:
    tokens = _tokens(text)
    hour, *minutes = (
        int(t) if t.isdigit() else patterns.NUMBERS[t]
        for t in tokens
        if t.isdigit() or t in patterns.NUMBERS
    )
    fraction = 30 if "half" in tokens else 15 if "quarter" in tokens else sum(minutes)
    if "to" in tokens:
        hour, fraction = hour - 1 or 12, 60 - fraction
    meridiem = re.search(r"(?i)[ap]\.?m\.?$", text)
    return _clock(f"{hour}:{fraction:02}{meridiem[0] if meridiem else ''}")


def _era_year(text: str) -> Fields:
    year = int(re.sub(r"\D", "", text))
    return {"year": 1 - year if "b" in text.lower() else year}


def _century(text: str) -> Fields:
    tokens = _tokens(text)
    ordinal = next((patterns.ORDINALS.index(t) + 1 for t in tokens if t in patterns.ORDINALS), 0)
    number = ordinal + 20 * ("twenty" in tokens) if ordinal else int(tokens[0])
    return {"year": 1 - 100 * number if "b" in text.lower() else 100 * (number - 1), "years": 100}


def _quarter(text: str) -> Fields:
    number = int(text[1]) - 1 if text[1].isdigit() else patterns.ORDINALS.index(_tokens(text)[0])
    months = 6 if "half" in text.lower() else 3
    return {"month": 1 + months * number % 12, "months": months}


def _numbered_day(text: str) -> Fields:
    """Read "Day 3", which counts from some day long ago."""
    name, number = _tokens(text)
    days = int(number) * (7 if name == "week" else 1) - 10_000
    return {"shift": Shift(days, "day", from_now=True, is_calendar=True, is_vague=True)}


def _named_day(text: str) -> Fields:
    *before, name = _tokens(text)
    days = {"yesterday": -1, "tomorrow": 1}.get(name, 0) * (2 if before else 1)
    part = _period("night") if name == "tonight" else {}
    return {"shift": Shift(days, "day", from_now=True, is_calendar=True), **part}


def _offset(text: str) -> Fields | None:
    tokens = _tokens(text)
    position, name = [(i, t) for i, t in enumerate(tokens) if {t, t[:-1]} & patterns.UNITS.keys()][
        -1
    ]
    size, unit = patterns.UNITS.get(name) or patterns.UNITS[name[:-1]]
    amount = _amount(tokens[:position]) + (0.5 if "half" in tokens[position:] else 0)
    is_vague = not amount or not patterns.VAGUE_NUMBERS.keys().isdisjoint(tokens)
    from_now = tokens[-1] in ("ago", "now", "hence", "back") or tokens[0] in ("in", "within")
    amount = (amount or 3) * size * _DIRECTIONS.get(tokens[-1], 1)
    return (
        {"shift": Shift(amount, unit, from_now, is_vague=is_vague)} if abs(amount) < 1e11 else None
    )


def _amount(tokens: list[str]) -> float:
    """The value of "two hundred and six", "half an" or "1,500". 0 if there is no number."""
    total = 0.0
    for token in tokens:
        if token in patterns.MULTIPLIERS:
            total = (total or 1) * patterns.MULTIPLIERS[token]
        elif re.fullmatch(r"[\d,]+(?:\.\d+)?", token):
            total += float(token.replace(",", ""))
        else:
            total += (
                0.5
                if token == "half"
                else (patterns.NUMBERS | patterns.VAGUE_NUMBERS).get(token, 0)
            )
    return total or float("a" in tokens or "an" in tokens)


def _neighbour(text: str) -> Fields | None:
    """Read "last week", "that evening", "the following Monday" or "the day before"."""
    tokens = _tokens(text)
    direction = next((_DIRECTIONS[t] for t in tokens if t in _DIRECTIONS), 0)
    name = tokens[-2] if tokens[-1] in _DIRECTIONS else tokens[-1]
    from_now = tokens[0] in ("last", "this", "next") or "coming" in tokens
    if tokens[:2] == ["the", "last"] or name in ("second", "moment", "minute", "hours"):
        return None
    if name in patterns.PARTS_OF_DAY or name == "day":
        shift = Shift(direction, "day", from_now and tokens[0] != "next", is_calendar=True)
        return {"shift": shift, **_period(name)}
    if fields := _period(name):
        return {"step": Shift(direction, "day", from_now), **fields}
    size, unit = patterns.UNITS[name]
    return {"shift": Shift(direction * size, unit, from_now, is_calendar=True)}


def _period(text: str) -> Fields:
    """Read the name of a weekday, month, season, holiday or part of the day."""
    name = text.lower().rstrip(".")
    if name in patterns.PARTS_OF_DAY:
        return {"part_of_day": tuple(round(hour * HOUR) for hour in patterns.PARTS_OF_DAY[name])}
    if name in patterns.SEASONS:
        return {"month": patterns.SEASONS[name], "months": 3}
    if name in patterns.MONTHS:
        return {"month": patterns.MONTHS.index(name) + 1}
    if name in patterns.HOLIDAYS:
        return dict(zip(("month", "day"), patterns.HOLIDAYS[name], strict=True))
    if name == "weekend":
        return {"weekday": 5, "days": 2}
    return next(
        ({"weekday": i} for i, day in enumerate(patterns.WEEKDAYS) if day.startswith(name)), {}
    )


def _tokens(text: str) -> list[str]:
    return re.findall(r"\d+(?:[.,]\d+)*|[a-z]+", text.lower())


READERS: dict[str, Callable[[str], Fields | None]] = {
    "date": read_date,
    "clock": _clock,
    "spoken_clock": _spoken_clock,
    "hour": _spoken_clock,
    "era_year": _era_year,
    "century": _century,
    "decade": lambda text: {"year": int(text[:4]), "years": 10},
    "quarter": _quarter,
    "numbered_day": _numbered_day,
    "named_day": _named_day,
    "offset": _offset,
    "neighbour": _neighbour,
    "day_of_month": lambda text: {"day": int(text[:-2]) or 1},
    "age": lambda text: {"age": int(_amount(_tokens(text)))},
    "year": lambda text: {"year": int(text)},
    **dict.fromkeys(["weekday", "weekend", "holiday", "month", "season", "part_of_day"], _period),
}
