"""Nucleus sampling of one short text, with no repeated trigram and no banned word.

The sampler is a generator: it yields the output so far, and is sent the logits of the next token.
Words are banned by their spelling, however they are cut into tokens. One is only known once it has
ended, since "ran" may go on to "ransom", so the sampler then goes back to where it began.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from thenwhat.text import words_of
from thenwhat.types import Event

# MERGED The tokens that a sampled text may hold, so that even an untrained model's is well formed.
_MOST_TOKENS_BEFORE_A_WORD = 2


def pieces_of(tokenizer: Tokenizer) -> list[str]:
    """What each token spells. A special token spells nothing."""
    return tokenizer.decode_batch([[token] for token in range(tokenizer.get_vocab_size())])


class Vocabulary:
    def __init__(self, pieces: Sequence[str], endings: Collection[int], opening: str = "") -> None:
        """A text begins with `opening`. Once it has a word, any of the `endings` may end it."""
        self.pieces, self.endings = pieces, frozenset(endings)
        text = np.array([*map(_is_plain_text, pieces)])
        ends = np.isin(np.arange(len(pieces)), [*endings])
        words = np.array([*map(_has_a_word, pieces)])
        self._to_open, self._to_begin_a_word = text & ~ends, text & ~ends & words
        self._first = self._to_open & np.array([piece.startswith(opening) for piece in pieces])
        self._to_go_on = text | ends

    def spell(self, tokens: Sequence[int]) -> str:
        return "".join(self.pieces[token] for token in tokens)

    def allowed_after(self, written: Sequence[int]) -> NDArray[np.bool_]:
        if not written:
            return self._first
        if _has_a_word(self.spell(written)):
            return self._to_go_on
        return self._to_open if len(written) < _MOST_TOKENS_BEFORE_A_WORD else self._to_begin_a_word


def _is_plain_text(piece: str) -> bool:
    """Not part of a character's bytes, nor of anything that could be taken for a tag."""
    return bool(piece) and piece.isprintable() and not {*piece} & {*"<>\N{REPLACEMENT CHARACTER}"}


def _has_a_word(text: str) -> bool:
    return any(map(str.isalnum, text))


_Result = TypeVar("_Result")
Tokens = tuple[int, ...]
Logits = NDArray[np.float32]
Writing = Generator[Tokens, Logits, _Result]

_LEAST_SHARE = 1e-30
_LOGITS_KEPT = 8  # to go back further is to ask the model again


@dataclass(frozen=True)
class Sampler:
    banned: frozenset[str]  # words, in lower case
    top_p: float
    random: np.random.Generator

    def write(self, start: Tokens, vocabulary: Vocabulary, limit: int) -> Writing[Tokens]:
        """What follows `start`, without its ending: at least a word, and at most `limit` tokens.

        Trigrams of `start` may recur, or a new event could not name anyone whom another names.
        """
        written: Tokens = ()
        chances: list[float] = []  # that each of those tokens had
        known: dict[Tokens, Logits] = {}
        penalties: dict[Tokens, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        while True:
            has_ended = len(written) >= limit
            if not has_ended:
                if written not in known:
                    known = dict([*known.items()][-_LOGITS_KEPT:])
                    known[written] = yield start + written
                logits = _restricted(known[written], vocabulary, written, penalties[written])
                token, chance = self._draw(logits)
                if not (has_ended := token in vocabulary.endings):
                    written, chances = (*written, token), [*chances, chance]
            if word := self._banned_word(written, vocabulary, has_ended):
                # Each of its tokens loses the share that led to this word, and keeps the rest.
                penalties[written[: word[-1]]][written[word[-1]]] = -math.inf
                for at in word[:-1]:
                    kept = 1 - math.prod(chances[at + 1 : word.stop])
                    penalties[written[:at]][written[at]] += math.log(max(kept, _LEAST_SHARE))
                written, chances = written[: word[0]], chances[: word[0]]
            elif has_ended:
                return written

    def _draw(self, logits: Logits) -> tuple[int, float]:
        chances = np.exp(logits - logits.max())
        chances /= chances.sum()
        falling = np.sort(chances)[::-1]
        totals = falling.cumsum(dtype=np.float64)
        nucleus = np.flatnonzero(chances >= falling[totals.searchsorted(self.top_p * totals[-1])])
        # A race with a clock for every token. Rounding differs between batches, and it would
        # change the winner of this far more rarely than the outcome of one draw along `totals`.
        clocks = self.random.standard_exponential(len(chances), dtype=np.float32)
        token = int(nucleus[(clocks[nucleus] / chances[nucleus]).argmin()])
        return token, float(chances[token])

    def _banned_word(self, written: Tokens, vocabulary: Vocabulary, has_ended: bool) -> range:
        """The places of its tokens, if there is one."""
        text = vocabulary.spell(written)
        for (start, end), word in zip(*words_of(text, (0, len(text))), strict=True):
            if word.lower() in self.banned and (has_ended or end < len(text)):
                ends = [*accumulate(len(vocabulary.pieces[token]) for token in written)]
                return range(bisect_right(ends, start), bisect_left(ends, end) + 1)
        return range(0)


def _restricted(
    logits: Logits, vocabulary: Vocabulary, written: Tokens, penalties: dict[int, float]
) -> Logits:
    logits = logits[: len(vocabulary.pieces)]  # a model's matrix may have spare rows
    # A model whose scores are not numbers must still write something.
    finite = logits if np.isfinite(logits).all() else np.nan_to_num(logits, posinf=0, neginf=-1e9)
    left = np.where(vocabulary.allowed_after(written), finite, np.float32(-np.inf))
    for at in range(2, len(written)):
        if written[at - 2 : at] == written[-2:]:
            left[written[at]] = -np.inf
    for token, penalty in penalties.items():
        left[token] += penalty
    return left


# MERGED The forms of English verbs, which an infilled event may not take from its input.
def banned_words(events: Iterable[Event]) -> frozenset[str]:
    """Every form of each predicate, in lower case."""
    return frozenset().union(*(_forms(_verb_of(event.predicate)) for event in events))


def _verb_of(predicate: str) -> str:
    """Of "picked up" the first word, and of "re-read" the last part."""
    head = next(iter(predicate.lower().split()), "").strip("-").rpartition("-")[2]
    return next(iter(words_of(head, (0, len(head)))[1]), "")


@lru_cache(maxsize=4096)
def _forms(verb: str) -> frozenset[str]:
    """A spelling may belong to two verbs, as "found" and "lay" do. Both count."""
    import lemminflect  # only now, since it imports spaCy where that is installed

    forms = {verb}
    if any(map(str.isalpha, verb)):
        for lemma in lemminflect.getLemma(verb, "VERB"):
            known = lemminflect.getAllInflections(lemma, "VERB")
            by_tag = known or lemminflect.getAllInflectionsOOV(lemma, "VERB")
            forms |= {lemma, *(form for spellings in by_tag.values() for form in spellings)}
    return frozenset(form.lower() for form in forms)
