"""What a semantic role labeller returns, and the rules that repair a network's raw tags."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple, Protocol

Words = Sequence[str]
_NEGATIONS = {"not", "n't", "never"}
_CORE_ROLES = {f"ARG{number}" for number in range(6)}
_ESSENTIAL_ROLES = {"V", "C-V", "ARGM-NEG", "ARGM-MOD"}  # without them it is another event
_MIN_EXPECTED_VERB = 0.15
_MIN_CLAUSE_WORDS = 3


class WordKind(IntEnum):
    """The coarse part of speech that the tagger predicts for each word."""

    OTHER = 0
    VERB = 1
    AUXILIARY = 2
    PARTICLE = 3
    NOUN = 4  # one that is a PropBank predicate


class Span(NamedTuple):
    """Words `start` up to, but not including, `end`."""

    role: str
    start: int
    end: int


@dataclass(frozen=True)
class Frame:
    """One predicate's spans in surface order. The predicate's own span has the role `V`."""

    verb: int  # the predicate's position, even if it is a noun
    spans: tuple[Span, ...]
    is_noun: bool = False

    def shifted(self, offset: int) -> "Frame":
        if not offset:
            return self
        spans = (Span(role, start + offset, end + offset) for role, start, end in self.spans)
        return Frame(self.verb + offset, tuple(spans), self.is_noun)


class Labelled(NamedTuple):
    """A sentence as a treebank or a tagger has it."""

    words: Words
    kinds: list[int]  # a WordKind for each word
    frames: list[Frame]  # of verbs, and on request nouns: no auxiliaries or adjectives


class Labeller(Protocol):
    """An SRL back end."""

    uses_pins: bool  # whether the papers' benchmarks take their pinned frames in place of its own

    def frames(self, sentences: Sequence[Words], *, nouns: bool = False) -> list[list[Frame]]:
        """For each sentence, a frame for each verb that is not an auxiliary.

        With `nouns`, also one for each noun predicate, if the back end can find them.
        """


def spans_from_tags(tags: Sequence[str]) -> tuple[Span, ...]:
    """Convert valid BIO tags to spans."""
    edges = [i for i, tag in enumerate(tags) if tag[0] != "I"]
    return tuple(
        Span(tags[start][2:], start, end)
        for start, end in pairwise([*edges, len(tags)])
        if tags[start] != "O"
    )


def overlooked_verbs(
    words: Words, kinds: Sequence[int], probabilities: Sequence[float]
) -> list[int]:
    """The words that are taken for verbs on less evidence, since one is expected there.

    They are the likeliest word of a sentence that has no verb, as a headline may seem to, and the
    middle of "washed, dried and folded". `probabilities` are each word's of being a verb.
    """
    candidates = [
        i
        for i, probability in enumerate(probabilities)
        if probability >= _MIN_EXPECTED_VERB and kinds[i] in (WordKind.OTHER, WordKind.NOUN)
    ]
    if WordKind.VERB not in kinds:
        is_clause = len(words) >= _MIN_CLAUSE_WORDS
        return [max(candidates, key=probabilities.__getitem__)] if candidates and is_clause else []
    return [
        i
        for i in candidates
        if 2 <= i < len(words) - 2
        and kinds[i - 2] == WordKind.VERB
        and words[i - 1] == ","
        and words[i + 1] in (",", "and", "or")
    ]


def drop_unlikely_spans(spans: Sequence[Span], probabilities: Sequence[float]) -> tuple[Span, ...]:
    """Keep each core role's likeliest span, and the other spans that are likelier than not.

    `probabilities` are those of each word's tag, and a span is as likely as its weakest word.
    """

    def probability(span: Span) -> float:
        return min(probabilities[span.start : span.end])

    def is_kept(span: Span) -> bool:
        if span.role in _CORE_ROLES:
            return span == max(
                (other for other in spans if other.role == span.role), key=probability
            )
        return span.role in _ESSENTIAL_ROLES or probability(span) > 0.5

    return tuple(filter(is_kept, spans))


def with_particle_and_negation(frame: Frame, words: Words, kinds: Sequence[int]) -> Frame:
    """Add an untagged particle just after the verb or its object, or a negation just before it."""
    if frame.is_noun:
        return frame
    tagged = {i for span in frame.spans for i in range(span.start, span.end)}
    added = []

    after_object = [span.end for span in frame.spans if span.start == frame.verb + 1]
    for i in [frame.verb + 1, *after_object]:
        if i < len(words) and i not in tagged and kinds[i] == WordKind.PARTICLE:
            added.append(Span("C-V", i, i + 1))

    i = frame.verb - 1
    while i > 0 and kinds[i] == WordKind.AUXILIARY:
        i -= 1
    if i >= 0 and i not in tagged and words[i].lower() in _NEGATIONS:
        added.append(Span("ARGM-NEG", i, i + 1))
    if not added:
        return frame
    return Frame(frame.verb, tuple(sorted([*frame.spans, *added], key=lambda span: span.start)))
