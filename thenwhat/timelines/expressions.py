"""Find the time expressions of a text, and leave alone the numbers and names that are none."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from thenwhat.timelines.time_readers import READERS, Bound, TimeExpression, read_date
from thenwhat.timelines.time_words import may_state_a_time, time_pattern

_CONTEXT = 48  # characters on each side
_ABOUT = (
    r"(?:(?:about|around|approximately|roughly|exactly|nearly|almost|just|shortly|c\.|circa)\s+)"
)
_LEAN = r"""(?:(?P<lean>early|earlier|start|beginning|mid|middle|late|later|end)
    (?:\s+(?:in|on|of))?[\s-]+(?:the\s+)?)"""
# What stands before a time: "since the end of", "at about".
_LEAD = re.compile(
    rf"""\b(?:(?P<preposition>in|on|at|by|of|during|over|since|from|between|until|till|through|before
        |after|around|about|circa|for|prior\sto|as\sof)\s+)?{_ABOUT}?(?:the\s+)?{_LEAN}?\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_BOUNDS: dict[str, Bound] = {
    **dict.fromkeys(["before", "prior to"], "before"),
    **dict.fromkeys(["until", "till", "through", "for"], "until"),
    **dict.fromkeys(["since", "from", "between"], "since"),
    "after": "after",
}
_LEANS = {"early": -1, "earlier": -1, "start": -1, "beginning": -1, "mid": 0, "middle": 0}
# What may join the parts of one time: "2 a.m. on Wednesday", "March of last year".
_GLUE = re.compile(
    rf"(?i)[T:]|,?[^\S\n]*\n?(?:local time,? )?(?:[-–@] |(?:on|at|of|in)\s+)?{_ABOUT}?(?:the\s+)?"
)
LINE_START = re.compile(
    r"(?:\A|[\n\r])[ \t]*(?:[-*•–—>#|\[(]+[ \t]*|\d{1,3}[.)][ \t]+|[A-Z]{4,8}:?[ \t]+\[?){0,3}\Z"
)
_HABIT = re.compile(r"(?i)\b(?:every|each|per|good|all|black)\s+(?:other\s+)?\Z")
_DETERMINER = re.compile(r"(?i)(?:\b(?:the|an?|his|her|its|their|our|my)|['’]s)\s+\Z")
_COUNTED = re.compile(
    r"""(?:\s(?:to|and)\s[\d,]+)?(?:\s?[%°]|[\s-]+(?:(?!(?:was|has|is|as|his|its|this|thus|perhaps|towards|across)\b)[a-z]+s
        |people|men|women|children|feet|percent|per\scent|km|kg|ft|m|mph|rpm|ms|[kmg]b|staff|foot|year|word|page|metre|meter)\b)""",
    re.VERBOSE,
)
_CLAUSE_GOES_ON = re.compile(
    r"(?i)\s*(?:[,.;:!?)]|\Z)|\s+(?:and|but|when|I|s?he|we|they|the|in|on|that|this|sharp)\b"
)
_NAME_GOES_ON = re.compile(r"[ ](?!I\b)[A-Z][a-z]")
_DAY_FIRST = re.compile(r"\b(?:1[3-9]|2\d|3[01])[/-]\d\d?[/-]\d\d")
_AMBIGUOUS = {
    "date",
    "clock",
    "hour",
    "year",
    "month",
    "season",
    "part_of_day",
    "holiday",
    "weekend",
}


class _Part(NamedTuple):
    expression: TimeExpression
    kind: str
    is_clear: bool  # a time even if no other part joins it


def find_times(text: str) -> list[TimeExpression]:
    """The time expressions in the order of the text, with adjacent parts joined."""
    if not may_state_a_time(text):
        return []
    joined: list[_Part] = []
    for part in _parts(text):
        if joined and (both := _join(text, joined[-1], part)):
            joined[-1] = both
        else:
            joined.append(part)
    # "At nine" is an age as often as an hour, unless the text tells the time elsewhere.
    tells_time = any(
        p.is_clear and p.kind != "hour" and _has_time_of_day(p.expression) for p in joined
    )
    return [p.expression for p in joined if p.is_clear and (p.kind != "hour" or tells_time)]


def combined(first: TimeExpression, second: TimeExpression) -> TimeExpression | None:
    """One time with the fields of both, unless both give the same field."""
    given, added = (
        {name: value for name, value in vars(part).items() if value is not None}
        for part in (first, second)
    )
    if given.keys() & added.keys() - {"start", "end", "bound", "lean"}:
        return None
    if ("year" in given and "shift" in added) or ("shift" in given and "year" in added):
        return None
    return TimeExpression(**added | given | {"end": second.end})


def _has_time_of_day(expression: TimeExpression) -> bool:
    return bool(expression.clock or expression.part_of_day)


def _parts(text: str) -> Iterator[_Part]:
    dayfirst = bool(_DAY_FIRST.search(text))
    for match in time_pattern().finditer(text):
        kind, (start, end) = str(match.lastgroup), match.span()
        before = text[max(start - _CONTEXT, 0) : start]
        # Unicode case folding lets a few other letters match, such as a long s.
        if (
            _HABIT.search(before)
            or not match[0].replace("’", "'").replace("\xa0", " ").replace("\u202f", " ").isascii()
        ):
            continue
        if (
            kind in ("date", "month")
            and re.search(r"\b(?:may|mar(?:ch)?|august)\b", match[0])
            and not re.search(r"\d{4}", match[0])
        ):
            continue
        fields = read_date(match[0], dayfirst) if kind == "date" else READERS[kind](match[0])
        if not fields:
            continue
        lead = _LEAD.search(before)
        preposition = " ".join(((lead and lead["preposition"]) or "").lower().split())
        if lead and lead["lean"]:
            fields["lean"] = _LEANS.get(lead["lean"].lower(), 1)
        lead_length = len(lead[0]) if lead and (preposition or lead["lean"]) else 0
        expression = TimeExpression(
            start - lead_length, end, bound=_BOUNDS.get(preposition, "in"), **fields
        )
        after = text[end : end + _CONTEXT]
        is_clear = kind not in _AMBIGUOUS or _is_clear(
            kind, match[0], before, preposition or ("in" if "lean" in fields else ""), after
        )
        if kind == "weekday" and re.match(
            r" (?:Times|Telegraph|Herald|Post|Mirror|[Ss]chool)\b", after
        ):
            continue
        yield _Part(expression, kind, is_clear)


def _is_clear(kind: str, words: str, before: str, preposition: str, after: str) -> bool:
    """Whether the words around a number or a name show that it is a time."""
    heads_line = bool(LINE_START.search(before if len(before) < _CONTEXT else "." + before))
    is_label = heads_line and bool(re.match(r"\s*[:–—\])|-]|[ \t]*(?:[\r\n]|\Z)|\t", after))
    if kind == "date":
        return not re.search(r"(?i)\b(?:version|v|no\.|section|build)\s?\Z", before)
    if kind == "clock":
        is_marked = bool(re.search(r"[A-Za-z]", words)) or before.endswith(("[", "was "))
        return is_marked or heads_line or preposition not in ("", "in", "of", "on", "over")
    if kind == "hour":
        return preposition in ("at", "by", "until", "around") and bool(_CLAUSE_GOES_ON.match(after))
    if kind == "year":
        return (is_label and len(words) == 4) or _is_year(words, before, preposition, after)
    if kind == "month":
        is_initial = not re.search(r"[\w,]\s+\w+\s+\Z", before)
        is_name = after.startswith(("'s", "’s")) or (_NAME_GOES_ON.match(after) and not is_initial)
        return is_label or (preposition not in ("", "at", "on", "about", "of") and not is_name)
    if kind == "season" and words.lower() == "fall" and after.startswith(" of"):
        return False
    is_modifier = bool(
        re.match(r"\s(?:shift|train|paper|news|party|sky|sun|air|class|tree)", after)
    )
    return is_label or (preposition not in ("", "of", "for", "about", "from") and not is_modifier)


def _is_year(words: str, before: str, preposition: str, after: str) -> bool:
    opens_sentence = bool(re.search(r"\b(?:In|By|Since|Until|During|Around)\s\Z", before))
    if len(words) < 4:
        return preposition == "in" and bool(_CLAUSE_GOES_ON.match(after))
    if _COUNTED.match(after) and not opens_sentence:
        return bool(
            _DETERMINER.search(before)
            and re.match(r"\s(?:elections|attacks|floods|riots|protests)", after)
        )
    if preposition and not _DETERMINER.search(before):
        is_address = preposition == "at" or (preposition == "on" and _NAME_GOES_ON.match(after))
        return not is_address and preposition not in ("of", "for", "over", "about", "on")
    if before.endswith("(") and after.startswith((")", "–", "-")):
        return True
    return bool(_DETERMINER.search(before) and re.match(r"\s[A-Za-z]", after)) or bool(
        re.search(r"(?i)\b(?:year|it was)\s\Z", before)
    )


def _join(text: str, first: _Part, second: _Part) -> _Part | None:
    gap = text[first.expression.end : max(second.expression.start, first.expression.end)]
    if len(gap) > _CONTEXT or not _GLUE.fullmatch(gap) or second.expression.bound != "in":
        return None
    if "\n" in gap and not (
        first.is_clear and gap == "\n" and second.kind in ("year", "part_of_day")
    ):
        return None
    if second.kind == "hour" and not second.is_clear:
        return None
    if second.kind == "year" and (
        first.expression.month is None or (second.expression.year or 0) < 1000
    ):
        return None
    if first.kind == "year" and second.kind not in ("month", "season", "quarter", "clock"):
        return None
    if first.kind == "hour" and not (first.is_clear or second.kind == "part_of_day"):
        return None
    if second.kind == "era_year" and first.expression.year is not None:
        return None
    both = combined(first.expression, second.expression)
    is_clear = first.is_clear or second.is_clear or second.kind == "year"
    return both and _Part(replace(both, start=first.expression.start), "joined", is_clear)
