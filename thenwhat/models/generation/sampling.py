"""Nucleus sampling of one short text, with no repeated trigram and no banned word.

The sampler is a generator: it yields the output so far, and is sent the logits of the next token.
Words are banned as text, however they are tokenized. A word is only known once it has ended, since
"ran" may continue as "ransom", so the sampler then backtracks to where it began.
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

_Result = TypeVar("_Result")
Tokens = tuple[int, ...]
Logits = NDArray[np.float32]
Generation = Generator[Tokens, Logits, _Result]

_MAX_TOKENS_BEFORE_A_WORD = 2
_MIN_PROBABILITY = 1e-30
_CACHED_LOGITS = 8  # backtracking further queries the model again


class Vocabulary:
    """The tokens that a sampled text may hold, so that even an untrained model's is well formed."""

    def __init__(self, pieces: Sequence[str], stop_ids: Collection[int], prefix: str = "") -> None:
        """A text begins with `prefix`. Once it has a word, any of `stop_ids` may end it."""
        self.pieces, self.stop_ids = pieces, frozenset(stop_ids)
        is_text = np.array([_is_plain_text(piece) for piece in pieces])
        is_stop = np.isin(np.arange(len(pieces)), list(stop_ids))
        self._before_a_word = is_text & ~is_stop
        self._words = self._before_a_word & np.array([_has_a_word(piece) for piece in pieces])
        self._first = self._before_a_word & np.array([piece.startswith(prefix) for piece in pieces])
        self._after_a_word = is_text | is_stop

    def decode(self, tokens: Sequence[int]) -> str:
        return "".join(self.pieces[token] for token in tokens)

    def allowed_after(self, tokens: Sequence[int]) -> NDArray[np.bool_]:
        if not tokens:
            return self._first
        if _has_a_word(self.decode(tokens)):
            return self._after_a_word
        return self._before_a_word if len(tokens) < _MAX_TOKENS_BEFORE_A_WORD else self._words


@dataclass(frozen=True)
class Sampler:
    banned: frozenset[str]  # words, in lower case
    top_p: float
    rng: np.random.Generator

    def generate(self, prefix: Tokens, vocabulary: Vocabulary, limit: int) -> Generation[Tokens]:
        """Sample what follows `prefix`: at least a word, at most `limit` tokens, no stop token.

        Trigrams of `prefix` may recur, or a new event could not name anyone whom another names.
        """
        tokens: Tokens = ()
        probs: list[float] = []  # that each of those tokens had
        cache: dict[Tokens, Logits] = {}
        penalties: dict[Tokens, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        while True:
            has_ended = len(tokens) >= limit
            if not has_ended:
                if tokens not in cache:
                    cache = dict(list(cache.items())[-_CACHED_LOGITS:])
                    cache[tokens] = yield prefix + tokens
                logits = _constrained(cache[tokens], vocabulary, tokens, penalties[tokens])
                token, prob = self._sample(logits)
                if not (has_ended := token in vocabulary.stop_ids):
                    tokens, probs = (*tokens, token), [*probs, prob]
            if word := self._banned_span(tokens, vocabulary, has_ended):
                # Each of its tokens loses the probability that led to this word, and no more.
                penalties[tokens[: word[-1]]][tokens[word[-1]]] = -math.inf
                for i in word[:-1]:
                    kept = 1 - math.prod(probs[i + 1 : word.stop])
                    penalties[tokens[:i]][tokens[i]] += math.log(max(kept, _MIN_PROBABILITY))
                tokens, probs = tokens[: word[0]], probs[: word[0]]
            elif has_ended:
                return tokens

    def _sample(self, logits: Logits) -> tuple[int, float]:
        probs = np.exp(logits - logits.max())
        probs /= probs.sum()
        descending = np.sort(probs)[::-1]
        cumulative = descending.cumsum(dtype=np.float64)
        threshold = descending[cumulative.searchsorted(self.top_p * cumulative[-1])]
        nucleus = np.flatnonzero(probs >= threshold)
        # The Gumbel-max trick, as an exponential race. Rounding differs between batches, and it
        # changes this winner far more rarely than it would a draw from the cumulative sums.
        noise = self.rng.standard_exponential(len(probs), dtype=np.float32)
        token = int(nucleus[(noise[nucleus] / probs[nucleus]).argmin()])
        return token, float(probs[token])

    def _banned_span(self, tokens: Tokens, vocabulary: Vocabulary, has_ended: bool) -> range:
        """The positions of a banned word's tokens, or an empty range."""
        text = vocabulary.decode(tokens)
        for (start, end), word in zip(*words_of(text, (0, len(text))), strict=True):
            if word.lower() in self.banned and (has_ended or end < len(text)):
                ends = list(accumulate(len(vocabulary.pieces[token]) for token in tokens))
                return range(bisect_right(ends, start), bisect_left(ends, end) + 1)
        return range(0)


def pieces_of(tokenizer: Tokenizer) -> list[str]:
    """The text of each token, which for a special token is empty."""
    return tokenizer.decode_batch([[token] for token in range(tokenizer.get_vocab_size())])


def banned_words(events: Iterable[Event]) -> frozenset[str]:
    """Every inflection of each predicate, in lower case. A new event may not repeat one."""
    return frozenset().union(*(_inflections(_head_verb(event.predicate)) for event in events))


def _constrained(
    logits: Logits, vocabulary: Vocabulary, tokens: Tokens, penalties: dict[int, float]
) -> Logits:
    logits = logits[: len(vocabulary.pieces)]  # a model's matrix may have spare rows
    # A model whose scores are not numbers must still generate something.
    finite = logits if np.isfinite(logits).all() else np.nan_to_num(logits, posinf=0, neginf=-1e9)
    masked = np.where(vocabulary.allowed_after(tokens), finite, np.float32(-np.inf))
    for i in range(2, len(tokens)):
        if tokens[i - 2 : i] == tokens[-2:]:
            masked[tokens[i]] = -np.inf
    for token, penalty in penalties.items():
        masked[token] += penalty
    return masked


def _is_plain_text(piece: str) -> bool:
    """Whether a piece is neither part of a character's bytes, nor of what could pass for a tag."""
    forbidden = "<>\N{REPLACEMENT CHARACTER}"
    return bool(piece) and piece.isprintable() and set(piece).isdisjoint(forbidden)


def _has_a_word(text: str) -> bool:
    return any(map(str.isalnum, text))


def _head_verb(predicate: str) -> str:
    """The first word of "picked up", and the last part of "re-read"."""
    head = next(iter(predicate.lower().split()), "").strip("-").rpartition("-")[2]
    return next(iter(words_of(head, (0, len(head)))[1]), "")


@lru_cache(maxsize=4096)
def _inflections(verb: str) -> frozenset[str]:
    """The forms of every verb that this may be a form of: "found" and "lay" belong to two."""
    import lemminflect  # only now, since it imports spaCy where that is installed

    forms = {verb}
    if any(map(str.isalpha, verb)):
        for lemma in lemminflect.getLemma(verb, "VERB"):
            known = lemminflect.getAllInflections(lemma, "VERB")
            by_tag = known or lemminflect.getAllInflectionsOOV(lemma, "VERB")
            forms |= {lemma, *(form for variants in by_tag.values() for form in variants)}
    return frozenset(form.lower() for form in forms)
