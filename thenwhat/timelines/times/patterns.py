"""The vocabulary of time expressions, and the patterns that find them in text."""

import re
from collections.abc import Iterable
from functools import cache

from thenwhat.timelines.times.instants import Unit


def _words(text: str) -> list[str]:
    return text.split()


MONTHS = _words(
    "january february march april may june july august september october november december"
)
WEEKDAYS = _words("monday tuesday wednesday thursday friday saturday sunday")
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # their first months
ORDINALS = _words("""first second third fourth fifth sixth seventh eighth ninth tenth eleventh
    twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth
    twentieth""")
HOLIDAYS = {
    "christmas eve": (12, 24),
    "christmas day": (12, 25),
    "christmas": (12, 25),
    "boxing day": (12, 26),
    "new year's eve": (12, 31),
    "new year's day": (1, 1),
    "halloween": (10, 31),
}
PARTS_OF_DAY = {  # from one hour to another
    "small hours": (0, 5),
    "early hours": (0, 5),
    **dict.fromkeys(["dawn", "daybreak", "sunrise"], (5, 7)),
    "morning": (0, 12),
    **dict.fromkeys(["noon", "midday"], (12, 12 + 1 / 60)),
    "lunchtime": (12, 14),
    "afternoon": (12 + 1 / 60, 18),
    **dict.fromkeys(["dusk", "sunset", "nightfall"], (18, 20)),
    "evening": (18, 22),
    "night": (20, 24),
    "midnight": (24 - 1 / 60, 24),
}
UNITS: dict[str, tuple[int, Unit]] = {
    **dict.fromkeys(["second", "sec", "moment"], (1, "second")),
    **dict.fromkeys(["minute", "min"], (1, "minute")),
    **dict.fromkeys(["hour", "hr"], (1, "hour")),
    **dict.fromkeys(["day", "night"], (1, "day")),
    **dict.fromkeys(["week", "weekend"], (1, "week")),
    "fortnight": (2, "week"),
    "month": (1, "month"),
    "quarter": (3, "month"),
    **dict.fromkeys(["year", "season"], (1, "year")),
    "decade": (10, "year"),
    **dict.fromkeys(["century", "centuries"], (100, "year")),
}
_ONES = _words("""one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen""")
_TENS = _words("twenty thirty forty fifty sixty seventy eighty ninety")
NUMBERS = {word: i for i, word in enumerate(_ONES, start=1)}
NUMBERS |= {word: 10 * i for i, word in enumerate(_TENS, start=2)}
MULTIPLIERS = {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9}
VAGUE_NUMBERS = {"couple": 2, "few": 3, "several": 4, "some": 3, "many": 8}
UTC_OFFSETS = {"Z": 0, "UTC": 0, "GMT": 0}  # in hours
UTC_OFFSETS |= {"BST": 1, "CET": 1, "CEST": 2, "JST": 9, "AEST": 10}
UTC_OFFSETS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


def _any_of(words: Iterable[str]) -> str:
    return "(?:" + "|".join(sorted(words, key=len, reverse=True)).replace(" ", r"\s") + ")"


_FULL_MONTH, _WEEKDAY, _SEASON = _any_of(MONTHS), _any_of(WEEKDAYS), _any_of(SEASONS)
_MONTH = rf"(?:{_FULL_MONTH}|(?:{_any_of([month[:3] for month in MONTHS])}|sept)\b\.?)"
_PART, _UNIT = _any_of(PARTS_OF_DAY), _any_of(UNITS)
_HOUR_WORD = _any_of(_ONES[:12])
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?(?!\w|[:.,]\d(?!\d{3}\b))"
_YEAR = r"(?:1\d|2[01])\d\d(?!\w|[.,:]\d)"
_ERA = r"(?-i:B\.?C\.?(?:E\.?)?|A\.?D\.?|C\.?E\.?|bce?)(?!\w)"
_MERIDIEM = r"\s?(?:[ap]\.m\b\.?|[ap]m\b)"
_ZONE = rf"(?:\s?(?-i:{_any_of(UTC_OFFSETS)})\b(?:[+-]\d\d?\b)?)"
_SECONDS = r":[0-5]\d(?:[.,]\d{1,9})?(?:\s?[+-](?:0\d|1[0-4]):?[0-4][05]\b)?"
_NUMBER_WORD = _any_of([*NUMBERS, *MULTIPLIERS, *VAGUE_NUMBERS, "half", "an", "a"])
_DIGITS = rf"\d{{1,9}}(?:,\d{{3}})*(?:\.\d+)?[\s-](?:{_any_of(MULTIPLIERS)}\s|and\sa\shalf\s)?"
_AMOUNT = rf"(?:{_DIGITS}|(?:{_NUMBER_WORD}[\s-](?:of\s|and\s)?){{1,5}})"
_DURATION = rf"(?:{_AMOUNT}{_UNIT}s?(?:\sand\sa\shalf)?|{_UNIT}s|centuries)"
_PERIOD = rf"(?:{_WEEKDAY}|{_FULL_MONTH}|{_SEASON}|{_PART}|{_UNIT})"
# "two days before" counts from the story's time, and "two days before the vote" does not.
_NO_OBJECT = r"(?=\s*(?:[,.;:!?)]|$)|\s(?:that\b(?!\s\w+ed\b)|this,|and\b|but\b|when\b))"

# The first that matches wins. `readers.py` has a reader for each name.
_PATTERNS = {
    "date": rf"""\d{{4}}(?P<mark>[-/.])\d\d?(?P=mark)\d\d?(?!\d|[-/.]\d)
        | \d\d?(?P<mark2>[-/.])\d\d?(?P=mark2){_YEAR} | \d\d?/\d\d?/\d\d(?![\d/])
        | \d\d?[-/]{_MONTH}[-/]\d{{4}}
        | {_DAY}(?:\s+of)?\s+{_MONTH}(?:,?\s+{_YEAR})?(?!\w)
        | {_MONTH}\s+(?:the\s)?{_DAY}(?:,?\s*{_YEAR})?
        | {_MONTH},?\s+(?:of\s)?{_YEAR} | {_YEAR}-(?:0[1-9]|1[0-2])(?![\d-])""",
    "clock": rf"""(?:2[0-3]|[01]?\d):[0-5]\d(?:{_SECONDS})?(?!:?\d)(?:{_MERIDIEM})?{_ZONE}?
        | (?:1[0-2]|0?[1-9])(?:\.[0-5]\d)?{_MERIDIEM}{_ZONE}?""",
    "spoken_clock": rf"""(?:(?:half|(?:a\s)?quarter)\s(?:past|to)\s(?:{_HOUR_WORD}|1[0-2]|[1-9])\b
        | (?:{_HOUR_WORD}|1[0-2]|[1-9])\so['’]clock | {_HOUR_WORD}{_MERIDIEM})""",
    "age": rf"""(?:at\s(?:the\s)?age\s(?:of\s)?|when\s(?:s?he|I)\s(?:was|turned)\s)
        (?:\d\d?|(?:{_any_of(_TENS)}-)?{_any_of(NUMBERS)})\b(?![\s-](?:{_UNIT}(?!s\sold)|miles|feet))""",
    "era_year": rf"\d[\d,]{{0,6}}(?<!,)\s?{_ERA} | (?-i:A\.?D\.?)\s?\d{{1,4}}\b",
    "century": rf"""(?:\d\d?(?:st|nd|rd|th)|(?:twenty-)?{_any_of(ORDINALS)})
        [\s-]century(?:\s{_ERA})?""",
    "decade": r"(?:1\d|20)\d0['’]?s\b",
    "quarter": r"""(?:(?:first|second|third|fourth)[\s-](?:quarter|half)|Q[1-4])
        (?=\s(?:of\s)?(?:\d{4}|(?:last|this|next)\syear))""",
    "numbered_day": r"(?:day|week)\s\d{1,3}\b(?![.:]\d)",
    "named_day": r"""(?:the\s)?day\s(?:before\syesterday|after\stomorrow)\b
        | (?:yesterday|today|tonight|tomorrow)\b""",
    "offset": rf"""{_DURATION}\s
        (?:(?:ago|earlier|later|previously|afterwards?|beforehand|hence|from\snow)\b
        | (?:before|after|prior|on|back)\b{_NO_OBJECT})
        | (?:in|after|within)\s{_AMOUNT}{_UNIT}s?\b(?!\s(?:of|ago|earlier|later)\b)""",
    "neighbour": rf"""(?:the\s)?(?:last|next|this(?:\spast|\scoming)?|that(?:\ssame)?
        | (?<=the\s)(?:following|previous|preceding|same|coming))\s{_PERIOD}\b(?!\sof\b)
        | the\s{_PERIOD}\s(?:before|after|prior)\b{_NO_OBJECT}""",
    "weekday": rf"""{_WEEKDAY}\b
        | (?-i:Mon|Tues?|Wed|Thu(?:rs?)?|Fri|Sat|Sun)\b\.?(?=,?\s\d|:|,?\s{_MONTH}\s+\d)""",
    "weekend": r"(?<=the\s)weekend\b",
    "holiday": _any_of(HOLIDAYS).replace("'", "['’]") + r"\b",
    "month": rf"{_FULL_MONTH}\b",
    "season": rf"{_SEASON}\b",
    "part_of_day": rf"{_PART}\b",
    "day_of_month": r"""(?<=on\sthe\s)(?:3[01]|[12]?\d)(?:st|nd|rd|th)\b
        (?=\s*[,.;]|\s(?:and|at|s?he|we|they|I|the)\b|$)""",
    "year": rf"{_YEAR} | [1-9]\d\d(?!\w|[.,:]\d)",
    "hour": rf"(?:{_HOUR_WORD}|1[0-2]|[1-9])(?:[\s-](?:fifteen|thirty|forty-five))?(?!\w|[.,:-]\w)",
}
_TIME_WORDS = {*MONTHS, *WEEKDAYS, *SEASONS, *UNITS, "yesterday", "today", "tonight", "tomorrow"}
_TIME_WORDS |= {name.split()[-1] for name in (*PARTS_OF_DAY, *HOLIDAYS)}
_TIME_WORDS |= {"clock", "m", "am", "pm", "half", "age", "when", *_ONES[:12]}


def may_state_a_time(text: str) -> bool:
    """A quick test that spares most short texts the compiling of `time_pattern`."""
    return any(
        word.isdigit() or word in _TIME_WORDS or word[:-1] in _TIME_WORDS
        for word in re.findall(r"\d|[a-z]+", text.lower())
    )


@cache
def time_pattern() -> re.Pattern[str]:
    """Matches any one part of a time expression, in a group that is named for its kind."""
    start = r"(?:(?<![\w$£€#/])(?<!\d[.,:])(?=\w)|(?<=\d\dT)|(?<=\d{4}:))"
    kinds = "|".join(f"(?P<{name}>{pattern})" for name, pattern in _PATTERNS.items())
    return re.compile(f"{start}(?:{kinds})", re.IGNORECASE | re.VERBOSE)
