"""Find the time expressions of a text, each joined from its parts: "2 a.m." "on Wednesday"."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from thenwhat.timelines.times.patterns import may_state_a_time, time_pattern
from thenwhat.timelines.times.readers import READERS, Bound, TimeExpression, read_date
from thenwhat.timelines.times.senses import (
    ABOUT,
    Context,
    follows_determiner,
    is_clearly_a_time,
    is_never_a_time,
)

_BOUNDS: dict[str, Bound] = {
    **dict.fromkeys(["before", "prior to"], "before"),
    **dict.fromkeys(["until", "till", "through", "for"], "until"),
    **dict.fromkeys(["since", "from", "between"], "since"),
    "after": "after",
}
_LEANS = {"early": -1, "earlier": -1, "start": -1, "beginning": -1, "mid": 0, "middle": 0}
_GLUE = re.compile(
    rf"(?i)[T:]|,?[^\S\n]{{0,4}}(?:local time,? )?(?:[-–@] |(?:on|at|of|in)\s+)?{ABOUT}?(?:the\s+)?"
)
_THE_DATE = re.compile(r"\bthe\s(?:\d{4}|[A-Z]\w+\.? \d+)\Z")
_24_HOUR_CLOCK = re.compile(r"(?<![\d:])(?:0\d|1[3-9]|2[0-3]):\d\d")
_DAY_FIRST = re.compile(r"\b(?:1[3-9]|2\d|3[01])[/-]\d\d?[/-]\d\d")


class _Part(NamedTuple):
    expression: TimeExpression
    kind: str
    is_clear: bool  # a time even if no other part joins it


def find_times(text: str) -> list[TimeExpression]:
    """The time expressions in the order of the text."""
    if not may_state_a_time(text):
        return []
    parts: list[_Part] = []
    for part in _parts(text):
        last = parts[-1] if parts else None
        if (
            last
            and _can_join(text, last, part)
            and (both := combined(last.expression, part.expression))
        ):
            parts[-1] = _Part(both, "joined", last.is_clear or part.is_clear or part.kind == "year")
        else:
            parts.append(part)
    clear = [part for part in parts if part.is_clear]
    # "At nine" is an age as often as an hour, unless the text tells the time elsewhere.
    times_of_day = sum(bool(part.expression.clock or part.expression.part_of_day) for part in clear)
    times = [part.expression for part in clear if part.kind != "hour" or times_of_day > 1]
    if any(_24_HOUR_CLOCK.search(text, time.start, time.end) for time in times if time.clock):
        return [_by_24_hours(text, time) for time in times]
    return times


def combined(first: TimeExpression, second: TimeExpression) -> TimeExpression | None:
    """One time with the fields of both, unless they give the same field or two kinds of day."""
    given, added = (
        {name: value for name, value in vars(part).items() if value is not None}
        for part in (first, second)
    )
    repeated = (given.keys() & added.keys()) - {"start", "end", "bound", "lean"}
    if repeated or len({"year", "shift", "age"} & (given.keys() | added.keys())) > 1:
        return None
    given["end"] = second.end
    return replace(second, **given)


def _by_24_hours(text: str, time: TimeExpression) -> TimeExpression:
    """Beside "16:45", "11:30" is in the morning, though "at two" still need not be."""
    is_digital = time.clock and not time.part_of_day and ":" in text[time.start : time.end]
    return replace(time, is_twelve_hour=False) if is_digital else time


def _parts(text: str) -> Iterator[_Part]:
    dayfirst = bool(_DAY_FIRST.search(text))
    for match in time_pattern().finditer(text):
        kind, context = str(match.lastgroup), Context.of(text, *match.span())
        words = " ".join(context.words.replace("’", "'").split())
        # A pattern that ignores case also matches a few other letters, such as the long s.
        if not words.isascii() or is_never_a_time(kind, context):
            continue
        if fields := read_date(words, dayfirst) if kind == "date" else READERS[kind](words):
            lean = _LEANS.get(context.lean, 1) if context.lean else None
            bound = _BOUNDS.get(context.preposition, "in")
            expression = TimeExpression(
                context.start, match.end(), lean=lean, bound=bound, **fields
            )
            yield _Part(expression, kind, is_clearly_a_time(kind, context))


def _can_join(text: str, first: _Part, second: _Part) -> bool:
    gap = text[first.expression.end : second.expression.start]
    # A hard-wrapped line can end within a time, but a list's next line starts another.
    is_wrapped = gap == "\n" and text[second.expression.start].islower()
    if not (is_wrapped or _GLUE.fullmatch(gap)) or second.expression.bound != "in":
        return False
    if second.kind == "year":
        return first.expression.month is not None and (second.expression.year or 0) >= 1000
    if first.kind == "year":
        return second.kind in ("month", "season", "quarter", "clock")
    if first.kind == "hour" and not first.is_clear:
        return second.kind == "part_of_day"
    return second.kind != "hour" or second.is_clear


def modifies_a_noun(text: str, expression: TimeExpression) -> bool:
    """As in "the 2009 crash" and "Friday's vote"."""
    after = text[expression.end : expression.end + 2]
    if after in ("'s", "’s"):
        return True
    words = text[expression.start : expression.end]
    has_determiner = follows_determiner(text, expression.start) or _THE_DATE.search(words)
    is_relative = expression.shift or expression.step
    return bool(has_determiner and not is_relative and re.match(r"\s[A-Za-z]", after))
