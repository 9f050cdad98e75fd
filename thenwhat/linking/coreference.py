"""Protagonist linking: follow each character through its name and its pronouns."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby, pairwise
from operator import itemgetter
from typing import Any, Literal

import pyarrow as pa

from thenwhat.linking import STOPWORDS

# MERGED The words of a passage that may refer to a character: pronouns, names and nouns for people.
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
        if apart or (word in STOPWORDS and word not in _TITLES):
            break
        at += 1
    return at - first


def _named(parts: Sequence[str]) -> tuple[str, Gender | None]:
    """Tom Swift is Tom and Mr. Swift is Swift, but Mrs. Swift and Miss Swift are others."""
    name = next((part for part in parts if part not in _TITLES), parts[-1])
    gender = next(filter(None, map(_TITLES.get, parts)), None)
    return (f"{parts[0]} {name}" if parts[0] in ("mrs", "miss", "ms") else name), gender


_SENTENCES_REMEMBERED = 4
_SCHEMA = pa.schema({"row": pa.int64(), "thread": pa.int64(), "entity": pa.int64()})
_LOWER_CASE_WORD = re.compile(r"\b[a-z]+")
# Subjects that have a capital and no article, and yet are no names.
_THINGS = """night day morning evening dawn dusk daylight darkness silence rain snow time life water
    dinner supper breakfast lunch luck fear smoke fire blood work school winter summer spring autumn
    people men women children god heaven january february march june july august september october
    november december monday tuesday wednesday thursday saturday sunday christmas"""
_NO_NAMES = frozenset(_THINGS.split())


@dataclass(eq=False)
class _Character:
    number: int
    gender: Gender | None
    last: Reference
    salience: float = 0.0

    def salience_in(self, sentence: int) -> float:
        """It halves with each sentence, as in Lappin and Leass's algorithm."""
        return self.salience * 0.5 ** (sentence - self.last.sentence)


def mentions(events: pa.Table) -> pa.Table:
    """Each character is a thread of its own, so a chain never goes from one to another."""
    numbered = events.append_column("row", pa.arange(0, len(events)))
    rows = (row for batch in numbered.to_batches(10_000) for row in batch.to_pylist())
    found, numbers = [], count()
    for _, of_source in groupby(rows, itemgetter("source_id")):
        passages = [list(group) for _, group in groupby(of_source, itemgetter("doc_id"))]
        referred = [references(passage) for passage in passages]
        cast = _cast(passages, referred)
        for in_passage in referred:
            for reference, number in _resolve(in_passage, cast, numbers):
                for row in reference.subject_of | reference.object_of:
                    found.append({"row": row, "thread": number, "entity": number})
    return pa.Table.from_pylist(found, _SCHEMA)


def _cast(
    passages: Sequence[Sequence[Event]], referred: Sequence[Sequence[Reference]]
) -> dict[str, Gender | None]:
    """The names that are characters, with the gender of the pronouns that tend to follow each."""
    text = " ".join(event["text"] for passage in passages for event in passage)
    common = set(_LOWER_CASE_WORD.findall(text))
    names = [one for passage in referred for one in passage if one.kind == "name"]
    proven = {name.key for name in names if not name.opens_sentence}
    votes: dict[str, Counter[Gender | None]] = defaultdict(Counter)
    for passage in referred:
        for name, after in pairwise(passage):
            follows = after.kind == "pronoun" and after.sentence - name.sentence <= 1
            if name.kind == "name" and name.subject_of and follows and not after.object_of:
                votes[name.key][after.gender] += 1
    cast = {}
    for name in names:
        is_name = name.key not in _NO_NAMES and (name.key in proven or name.key not in common)
        if is_name and name.subject_of:
            [(gender, agreeing)] = votes[name.key].most_common(1) or [(None, 0)]
            cast[name.key] = gender if agreeing > votes[name.key].total() * 0.6 else None
    return cast | {name.key: name.gender for name in names if name.gender}


def _resolve(
    passage: Sequence[Reference], cast: Mapping[str, Gender | None], numbers: Iterator[int]
) -> Iterator[tuple[Reference, int]]:
    known: dict[str, _Character] = {}
    recent: list[_Character] = []
    for reference in passage:
        if reference.kind == "name" and reference.key not in cast:
            continue
        now = reference.sentence
        recent = [one for one in recent if now - one.last.sentence <= _SENTENCES_REMEMBERED]
        if reference.kind == "pronoun":
            character = _antecedent(reference, recent)
        else:
            character = None if reference.is_new else known.get(reference.key)
        character = character or _Character(next(numbers), cast.get(reference.key), reference)
        character.gender = reference.gender or character.gender
        character.salience = character.salience_in(now) + _weight(reference)
        character.last = reference
        known[reference.key] = character
        if reference.kind != "narrator" and character not in recent:
            recent.append(character)
        yield reference, character.number


def _antecedent(pronoun: Reference, recent: Sequence[_Character]) -> _Character | None:
    def fits(one: _Character) -> bool:
        # In "Tom saw him", he is not Tom.
        clashes = pronoun.object_of & one.last.subject_of and not pronoun.key.endswith("self")
        return one.gender in (None, pronoun.gender) and not clashes

    def score(one: _Character) -> float:
        return one.salience_in(pronoun.sentence) * (1 if one.gender else 0.5)

    return max(filter(fits, recent), key=score, default=None)


def _weight(reference: Reference) -> float:
    """After "Rob's arms were seized", the story is about Rob."""
    if reference.subject_of or reference.opens_sentence:
        return 3
    return 1.5 if reference.object_of else 1
