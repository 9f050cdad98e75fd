"""The tokens that a sampled text may hold, so that even an untrained model's is well formed."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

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
