"""Protagonist linking: rule-based coreference follows a character through names and pronouns."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, pairwise

import pyarrow as pa

from thenwhat.linking.references import Gender, Reference, find_references
from thenwhat.linking.rows import EventRow, event_rows, group_by

_WINDOW_SENTENCES = 4  # how far back a pronoun may refer
_GENDER_MAJORITY = 0.6
_SCHEMA = pa.schema({"row": pa.int64(), "thread": pa.int64(), "entity": pa.int64()})
_LOWER_CASE_WORD = re.compile(r"\b[a-z]+")
# Subjects that have a capital and no article, and yet are no names.
_THINGS = """night day morning evening dawn dusk daylight darkness silence rain snow time life water
    dinner supper breakfast lunch luck fear smoke fire blood work school winter summer spring autumn
    people men women children god heaven january february march june july august september october
    november december monday tuesday wednesday thursday saturday sunday christmas"""
_NOT_NAMES = frozenset(_THINGS.split())


@dataclass(eq=False)
class _Character:
    number: int
    gender: Gender | None
    last: Reference
    salience: float = 0.0

    def salience_in(self, sentence: int) -> float:
        """Salience halves with each sentence, as in Lappin and Leass's algorithm."""
        return self.salience * 0.5 ** (sentence - self.last.sentence)


def mentions(events: pa.Table) -> pa.Table:
    """A mention for each event that a character takes part in. Each character is its own thread."""
    rows, numbers = [], count()
    for source in group_by(event_rows(events), "source_id"):
        passages = [find_references(passage) for passage in group_by(source, "doc_id")]
        genders = _character_names(source, passages)
        for passage in passages:
            for reference, number in _resolve(passage, genders, numbers):
                for row in reference.subject_of | reference.object_of:
                    rows.append({"row": row, "thread": number, "entity": number})
    return pa.Table.from_pylist(rows, _SCHEMA)


def _character_names(
    events: Sequence[EventRow], passages: Sequence[Sequence[Reference]]
) -> dict[str, Gender | None]:
    """The names that are characters, with the gender of the pronouns that tend to follow each."""
    common_words = set(_LOWER_CASE_WORD.findall(" ".join(event["text"] for event in events)))
    names = [reference for passage in passages for reference in passage if reference.kind == "name"]
    capitalised = {name.key for name in names if not name.opens_sentence}
    votes: dict[str, Counter[Gender | None]] = defaultdict(Counter)
    for passage in passages:
        for name, after in pairwise(passage):
            follows = after.kind == "pronoun" and after.sentence - name.sentence <= 1
            if name.kind == "name" and name.subject_of and follows and not after.object_of:
                votes[name.key][after.gender] += 1
    genders = {}
    for name in names:
        is_proper = name.key in capitalised or name.key not in common_words
        if is_proper and name.key not in _NOT_NAMES and name.subject_of:
            [(gender, agreeing)] = votes[name.key].most_common(1) or [(None, 0)]
            has_majority = agreeing > votes[name.key].total() * _GENDER_MAJORITY
            genders[name.key] = gender if has_majority else None
    return genders | {name.key: name.gender for name in names if name.gender}


def _resolve(
    passage: Sequence[Reference], genders: Mapping[str, Gender | None], numbers: Iterator[int]
) -> Iterator[tuple[Reference, int]]:
    """Pair each reference with the number of the character that it refers to."""
    known: dict[str, _Character] = {}
    recent: list[_Character] = []
    for reference in passage:
        if reference.kind == "name" and reference.key not in genders:
            continue
        now = reference.sentence
        recent = [other for other in recent if now - other.last.sentence <= _WINDOW_SENTENCES]
        if reference.kind == "pronoun":
            character = _antecedent(reference, recent)
        else:
            character = None if reference.is_new else known.get(reference.key)
        character = character or _Character(next(numbers), genders.get(reference.key), reference)
        character.gender = reference.gender or character.gender
        character.salience = character.salience_in(now) + _weight(reference)
        character.last = reference
        known[reference.key] = character
        if reference.kind != "narrator" and character not in recent:
            recent.append(character)
        yield reference, character.number


def _antecedent(pronoun: Reference, recent: Sequence[_Character]) -> _Character | None:
    def fits(character: _Character) -> bool:
        # In "Tom saw him", he is not Tom.
        clashes = pronoun.object_of & character.last.subject_of and not pronoun.key.endswith("self")
        return character.gender in (None, pronoun.gender) and not clashes

    def score(character: _Character) -> float:
        return character.salience_in(pronoun.sentence) * (1 if character.gender else 0.5)

    return max(filter(fits, recent), key=score, default=None)


def _weight(reference: Reference) -> float:
    """A reference's salience. An opening counts: after "Rob's arms were seized", he is Rob."""
    if reference.subject_of or reference.opens_sentence:
        return 3
    return 1.5 if reference.object_of else 1
