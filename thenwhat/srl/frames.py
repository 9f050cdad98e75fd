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
