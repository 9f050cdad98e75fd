"""Tell from the words around it whether a number or a name is a time: "Room 1984" is none."""

import re
from typing import NamedTuple

_CONTEXT = 48  # characters on each side
ABOUT = r"(?:(?:about|around|approximately|roughly|exactly|nearly|almost|just|shortly|circa)\s+)"
# What stands before a time: "since the end of", "at about".
_LEAD = re.compile(
    rf"""\b(?:(?P<preposition>in|on|at|by|of|during|over|since|from|between|until|till|through
        |before|after|around|about|circa|for|prior\sto|as\sof)\s+)?{ABOUT}?(?:the\s+)?
        (?:(?P<lean>early|earlier|start|beginning|mid|middle|late|later|end)
        (?:\s+(?:in|on|of))?[\s-]+(?:the\s+)?)?\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_LINE_START = re.compile(
    r"[\n\r][ \t]*(?:[-*•–—>#|\[(]++[ \t]*|\d{1,3}[.)][ \t]+|[A-Z]{4,8}:?[ \t]+){0,3}\Z"
)
_LABEL_END = re.compile(r"\s*[:–—\])|-]|[ \t]*(?:[\r\n]|\Z)|\t")
_DETERMINER = re.compile(r"(?i)(?:\b(?:the|an?|his|her|its|their|our|my)|['’]s)\s+\Z")
_HABIT = re.compile(r"(?i)\b(?:every|each|per|good|all|black|a)\s+(?:other\s+)?\Z")
_POSSESSIVE = re.compile(r"(?i)\b(?:his|her|its|their|our|my|your)\s\Z")
_FUTURE = re.compile(
    r"\b(?:will|shall|going to|due|plans?|expects?|expected|(?:is|are) to)\b|['’]ll"
)
_VERSION = re.compile(r"(?i)\b(?:version|v|no\.|section|build)\s?\Z")
_COUNTED = re.compile(
    r"""(?:\s(?:to|and)\s[\d,]+)?(?:\s?[%°]|[\s-]+(?:
        (?!(?:was|has|is|as|his|its|this|thus|perhaps|towards|across)\b)[a-z]+s
        |people|men|women|children|staff|feet|foot|percent|per\scent|year|word|page|metre|meter
        |km|kg|ft|m|mph|rpm|[kmg]b)\b)""",
    re.VERBOSE,
)
_DATED_PLURAL = re.compile(r"\s(?:elections|attacks|bombings|floods|riots|protests|talks|games)\b")
_CLAUSE_GOES_ON = re.compile(
    r"(?i)\s*(?:[,.;:!?)]|\Z)|\s+(?:and|but|when|I|s?he|we|they|the|in|on|that|this|sharp)\b"
)
_NAME_GOES_ON = re.compile(r" (?!I\b)[A-Z][a-z]|['’]s")
_COMPOUND = re.compile(
    r"\s(?:shift|train|paper|news|party|sky|sun|air|class|tree|light|[Ss]chool|Times|Telegraph|Post)\b"
)
_COMMON_WORD = re.compile(r"\b(?:may|mar(?:ch)?|august)\b(?!.*\d{4})")


class Context(NamedTuple):
    """The words of a possible time, and those around them."""

    words: str
    before: str
    after: str
    preposition: str  # in lower case, or empty
    lean: str  # "early", "end", or empty
    start: int  # of the words with their preposition
    starts_line: bool

    @classmethod
    def of(cls, text: str, start: int, end: int) -> "Context":
        before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
        is_line_start = starts_line(text, start)
        is_label = is_line_start and _LABEL_END.match(after) and not after.startswith(("\n", "\r"))
        lead = None if is_label else _LEAD.search(before)  # the line above may end in "in"
        preposition, lean = (
            (" ".join(g.lower().split()) for g in lead.groups("")) if lead else ("", "")
        )
        lead_start = start - len(lead[0]) if lead and (preposition or lean) else start
        preposition = preposition or ("in" if lean else "")
        return cls(text[start:end], before, after, preposition, lean, lead_start, is_line_start)

    @property
    def is_label(self) -> bool:
        """As in "1931: born in Cork"."""
        return self.starts_line and bool(_LABEL_END.match(self.after))


def starts_line(text: str, offset: int) -> bool:
    """Whether only a bullet, a bracket or a log level stands before this offset on its line."""
    before = text[max(offset - _CONTEXT, 0) : offset]
    return bool(_LINE_START.search("\n" + before if offset <= _CONTEXT else before))


def follows_determiner(text: str, offset: int) -> bool:
    return bool(_DETERMINER.search(text[max(offset - 8, 0) : offset]))


def is_never_a_time(kind: str, context: Context) -> bool:
    """As "every Monday", "the Sunday Times" and "they may march" are not."""
    if kind in ("date", "month") and _COMMON_WORD.search(context.words):
        return True
    if kind == "offset" and context.words.lower().startswith(("in ", "within ")):
        return not _FUTURE.search(context.before + context.after)  # "finished in two hours"
    if kind == "offset" and context.words.startswith("after "):  # "closed after sixty years"
        return not context.before.endswith(("and ", "but ", "then ", ", "))
    if kind == "neighbour" and _POSSESSIVE.search(context.before):
        return True
    return bool(_HABIT.search(context.before) or _COMPOUND.match(context.after))


def is_clearly_a_time(kind: str, context: Context) -> bool:
    """Whether a part is a time even if no other part joins it."""
    preposition = context.preposition
    match kind:
        case "date":
            return not _VERSION.search(context.before)
        case "clock":  # and not "John 3:16", or "finished in 2:05"
            is_marked = any(map(str.isalpha, context.words)) or context.before.endswith(
                ("[", "(", "was ")
            )
            return (
                is_marked
                or context.starts_line
                or preposition not in ("", "in", "of", "on", "over")
            )
        case "hour":
            return preposition in ("at", "by", "until", "around") and bool(
                _CLAUSE_GOES_ON.match(context.after)
            )
        case "numbered_day":
            return context.is_label or preposition in ("on", "in", "by")
        case "year":
            return _is_year(context)
        case "month":  # "in May Tom left", but not "by April Jones"
            is_name = _NAME_GOES_ON.match(context.after) and preposition not in (
                "in",
                "since",
                "until",
            )
            return context.is_label or not (
                is_name or preposition in ("", "at", "on", "about", "of")
            )
        case "season" | "part_of_day" | "holiday" | "weekend":
            is_downfall = context.words == "fall" and re.match(r" of (?!\d)", context.after)
            return context.is_label or not (
                is_downfall or preposition in ("", "of", "for", "about", "from")
            )
    return True


def _is_year(context: Context) -> bool:
    before, after = context.before, context.after
    if len(context.words) < 4:
        return context.preposition == "in" and bool(_CLAUSE_GOES_ON.match(after))
    opens_sentence = re.search(r"\b(?:In|By|Since|Until|During|Around)\s\Z", before)
    is_bracketed = before.endswith("(") and after.startswith((")", "–", "-"))
    if context.is_label or opens_sentence or is_bracketed:
        return True
    if _DETERMINER.search(before):  # "the 2009 crash", but not "the 2000 soldiers"
        is_count = _COUNTED.match(after) and not _DATED_PLURAL.match(after)
        return bool(re.match(r"\s[A-Za-z]", after)) and not is_count
    if _COUNTED.match(after):
        return False
    is_named = re.search(r"(?i)\b(?:year|it was)\s\Z", before)
    return bool(is_named) or context.preposition not in (
        "",
        "at",
        "on",
        "of",
        "for",
        "over",
        "about",
    )
