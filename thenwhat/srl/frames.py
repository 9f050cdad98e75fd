"""What a semantic role labeller returns, and the BIO tags that spell it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple, Protocol

Words = Sequence[str]


class WordKind(IntEnum):
    OTHER = 0
    VERB = 1
    AUXILIARY = 2
    PARTICLE = 3


class Span(NamedTuple):
    """Words `start` up to, but not including, `end`."""

    role: str
    start: int
    end: int


@dataclass(frozen=True)
class Frame:
    """One verb's spans in surface order. The verb's own span has the role `V`."""

    verb: int
    spans: tuple[Span, ...]

    def shifted(self, offset: int) -> "Frame":
        if not offset:
            return self
        spans = (Span(role, start + offset, end + offset) for role, start, end in self.spans)
        return Frame(self.verb + offset, tuple(spans))


class Labelled(NamedTuple):
    """A sentence as a treebank or a tagger has it."""

    words: Words
    kinds: list[int]  # a WordKind for each word
    frames: list[Frame]  # of verbs only: no auxiliaries, nouns or adjectives


class Labeller(Protocol):
    """An SRL back end."""

    def frames(self, sentences: Sequence[Words]) -> list[list[Frame]]:
        """For each sentence, a frame for each verb that is not an auxiliary."""


def spans_from_tags(tags: Sequence[str]) -> tuple[Span, ...]:
    """Read valid BIO tags."""
    edges = [at for at, tag in enumerate(tags) if tag[0] != "I"]
    return tuple(
        Span(tags[start][2:], start, end)
        for start, end in pairwise([*edges, len(tags)])
        if tags[start] != "O"
    )


# MERGED Rules that mend what the network tags.
_NEGATIONS = {"not", "n't", "never"}
_CORE_ROLES = {f"ARG{number}" for number in range(6)}
_DECISIVE_ROLES = {"V", "C-V", "ARGM-NEG", "ARGM-MOD"}  # without them it is another event


def without_doubtful(spans: Sequence[Span], chances: Sequence[float]) -> tuple[Span, ...]:
    """Keep each core role's likeliest span, and the other spans that are likelier than not.

    `chances` has the probability of each word's tag, and a span is as likely as its weakest word.
    """

    def chance(span: Span) -> float:
        return min(chances[span.start : span.end])

    def is_kept(span: Span) -> bool:
        if span.role in _CORE_ROLES:
            return span == max((one for one in spans if one.role == span.role), key=chance)
        return span.role in _DECISIVE_ROLES or chance(span) > 0.5

    return tuple(filter(is_kept, spans))


def with_particle_and_negation(frame: Frame, words: Words, kinds: Sequence[int]) -> Frame:
    """Add an untagged particle just after the verb or its object, or a negation just before it."""
    tagged = {at for span in frame.spans for at in range(span.start, span.end)}
    added = []

    after_object = [span.end for span in frame.spans if span.start == frame.verb + 1]
    for at in [frame.verb + 1, *after_object]:
        if at < len(words) and at not in tagged and kinds[at] == WordKind.PARTICLE:
            added.append(Span("C-V", at, at + 1))

    at = frame.verb - 1
    while at > 0 and kinds[at] == WordKind.AUXILIARY:
        at -= 1
    if at >= 0 and at not in tagged and words[at].lower() in _NEGATIONS:
        added.append(Span("ARGM-NEG", at, at + 1))
    if not added:
        return frame
    return Frame(frame.verb, tuple(sorted([*frame.spans, *added], key=lambda span: span.start)))
