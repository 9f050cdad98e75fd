"""The words of a passage that may refer to a character: pronouns, names and nouns for people."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from tasks import sql

Event = dict[str, Any]
Gender = Literal["he", "she"]


def _genders(he: str, she: str, either: str = "") -> dict[str, Gender | None]:
    listed: dict[Gender | None, str] = {"he": he, "she": she, None: either}
    return {word: gender for gender, words in listed.items() for word in words.split()}


_NARRATOR = {"i", "me", "myself", "we", "us", "ourselves"}
_PRONOUNS = _genders("he him his himself", "she her hers herself")
_TITLES = _genders(
    "mr sir lord uncle master king prince father brother captain colonel major general",
    "mrs ms miss madame madam lady aunt queen princess mother sister",
    "dr doctor professor judge cousin old little young poor",
)
_PEOPLE = _genders(
    """man boy lad fellow gentleman father dad papa son brother uncle husband grandfather grandpa
    king prince master chief captain skipper policeman sailor soldier waiter youth chap""",
    """woman girl lady mother mom mum mamma mama ma daughter sister aunt wife grandmother grandma
    granny queen princess maid widow waitress""",
    """child baby friend doctor teacher stranger farmer clerk driver officer servant neighbor
    neighbour conductor cashier nurse owner leader visitor lawyer professor hunter guide
    prisoner""",
)
_SPEAKING = {"said", "says", "replied", "answered", "cried", "shouted", "exclaimed"}
_STOPWORDS = frozenset(sql.read("stopwords.txt").split())
_WORD = re.compile(r"[^\W\d_]+")
# What may stand before and after a reference in an argument that is about it.
_BEFORE = re.compile(
    r"""(.{1,40}\ and\ )? ((to|at|by|with|for|from|on|upon|after|towards?)\ )?
        ((the|an?|this|that|his|her|my|our|their|\w+'s)\ ([\w-]+\ ){0,2})?""",
    re.IGNORECASE | re.VERBOSE,
)
_AFTER = re.compile(r"$|[,.]| (and|who|whom|\w+self|all|both|too|of|in|with)\b")
_CORE_ROLE = re.compile(r"ARG[0-4]|ARGM-COM|ARGM-GOL")


@dataclass
class Reference:
    kind: Literal["narrator", "pronoun", "name", "noun"]
    key: str  # the same for all references that are worded alike
    gender: Gender | None
    sentence: int
    is_new: bool = False  # "a man" is not the last man
    opens_sentence: bool = False  # so its capital proves nothing
    subject_of: set[int] = field(default_factory=set)  # the events that it takes part in
    object_of: set[int] = field(default_factory=set)


def references(events: Sequence[Event]) -> list[Reference]:
    """In the order of the text. Arguments overlap, so one is known again by its offset."""
    found: dict[int, Reference] = {}
    openings: dict[int, int] = {}
    for event in events:
        first = min(one["start"] for one in [event, *event["arguments"]])
        openings[event["sentence"]] = min(first, openings.get(event["sentence"], first))
    for event in events:
        for argument in event["arguments"]:
            text = argument["text"]
            for start, end, fresh in _scan(text, event["sentence"]):
                reference = found.setdefault(argument["start"] + end, fresh)
                reference.opens_sentence |= argument["start"] + start == openings[fresh.sentence]
                if _CORE_ROLE.fullmatch(argument["role"]) and _is_about(text, start, end):
                    is_subject = argument["start"] < event["start"]
                    (reference.subject_of if is_subject else reference.object_of).add(event["row"])
    in_order = [found[offset] for offset in sorted(found)]
    # Where others speak, "I" is several people.
    has_dialogue = any(map(_is_direct_speech, events))
    return [one for one in in_order if not (has_dialogue and one.kind == "narrator")]


def _is_direct_speech(event: Event) -> bool:
    return event["predicate"].lower() in _SPEAKING and any(
        one["role"] == "ARG1" and (one["start"] < event["start"] or '"' in one["text"])
        for one in event["arguments"]
    )


def _is_about(text: str, start: int, end: int) -> bool:
    return bool(_BEFORE.fullmatch(text, 0, start) and _AFTER.match(text, end))


def _scan(text: str, sentence: int) -> Iterator[tuple[int, int, Reference]]:
    words, at = list(_WORD.finditer(text)), 0
    while at < len(words):
        word, length = words[at][0].lower(), _length_of_name(text, words, at)
        before = {one[0].lower() for one in words[max(at - 2, 0) : at]}
        span = words[at].start(), words[at + max(length, 1) - 1].end()
        if word in _NARRATOR:
            yield *span, Reference("narrator", "I", None, sentence)
        elif word in _PRONOUNS:
            yield *span, Reference("pronoun", word, _PRONOUNS[word], sentence)
        elif word in _PEOPLE and length <= 1:
            yield (
                *span,
                Reference("noun", word, _PEOPLE[word], sentence, bool(before & {"a", "an"})),
            )
        elif length:
            parts = [one[0].lower() for one in words[at : at + length]]
            yield *span, Reference("name", *_named(parts), sentence)
        at += max(length, 1)


def _length_of_name(text: str, words: Sequence[re.Match[str]], first: int) -> int:
    at = first
    while at < len(words) and words[at][0][0].isupper():
        word = words[at][0].lower()
        apart = at > first and text[words[at - 1].end() : words[at].start()] not in (" ", ". ", "-")
        if apart or (word in _STOPWORDS and word not in _TITLES):
            break
        at += 1
    return at - first


def _named(parts: Sequence[str]) -> tuple[str, Gender | None]:
    """Tom Swift is Tom and Mr. Swift is Swift, but Mrs. Swift and Miss Swift are others."""
    name = next((part for part in parts if part not in _TITLES), parts[-1])
    gender = next(filter(None, map(_TITLES.get, parts)), None)
    return (f"{parts[0]} {name}" if parts[0] in ("mrs", "miss", "ms") else name), gender
