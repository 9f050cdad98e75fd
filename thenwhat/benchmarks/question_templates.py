"""Which event a question asks about, and whether its answer comes before or after that event."""

import re
from typing import NamedTuple

# The paper's figure 7 reads "What would they do if X?" as "after X", so conditions count too.
_AFTER = r"after|once|when|if|now that|as a result of"
_BEFORE = r"before|prior to"
_LINK = rf"(?:(?P<after>{_AFTER})|{_BEFORE})"
_ASKS = r"(?:what|where)\b"
_WHICH = r"(?:what|which)(?: \w+)?"

# Each with whether it is inverted: "After what did X happen?" asks for something before X.
_TEMPLATES = [
    (re.compile(template, re.IGNORECASE), is_inverted)
    for template, is_inverted in [
        (rf"{_LINK} {_WHICH} (?:did|does|do|will|would) (?P<event>.+)", True),
        (rf"(?P<event>.+) {_LINK} {_WHICH}", True),
        (rf"{_LINK} (?P<event>.+), {_ASKS}.*", False),
        (rf"{_ASKS}.*? {_LINK} (?P<event>.+)", False),
    ]
]
_BOTH_WAYS = re.compile(rf"(?=.*\bafter\b)(?=.*\b(?:{_BEFORE})\b)", re.IGNORECASE)


class Asked(NamedTuple):
    event: str  # in the question's words
    is_after: bool  # whether the answer happens after it


def parse_question(question: str) -> Asked | None:
    """None for a question of yes or no, "What happened next?", or one that points both ways."""
    question = " ".join(question.split()).rstrip("?. ")
    if _BOTH_WAYS.match(question):
        return None
    for template, is_inverted in _TEMPLATES:
        if found := template.fullmatch(question):
            return Asked(found["event"], bool(found["after"]) != is_inverted)
    return None
