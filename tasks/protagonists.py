"""Protagonist linking: follow each character through its name and its pronouns."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, groupby, pairwise
from operator import itemgetter

import pyarrow as pa

from tasks.references import Event, Gender, Reference, references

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
