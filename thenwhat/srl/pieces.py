"""Words as the pieces that an encoder reads."""

from functools import lru_cache
from typing import NamedTuple

from tokenizers import Tokenizer

from thenwhat.srl.frames import Words

MAX_PIECES_PER_WORD = 4
_WORDS_REMEMBERED = 2**17


class Pieces(NamedTuple):
    ids: list[int]
    word_starts: list[int]


class Splitter:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._first, self._last = tokenizer.encode("").ids
        self._unknown = tokenizer.get_vocab()["[UNK]"]
        tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is text
        self._pieces_of = lru_cache(_WORDS_REMEMBERED)(self._split_word)

    def split(self, words: Words) -> Pieces:
        ids, starts = [self._first], []
        for word in words:
            starts.append(len(ids))
            ids += self._pieces_of(word)
        return Pieces([*ids, self._last], starts)

    def _split_word(self, word: str) -> list[int]:
        ids = self._tokenizer.encode(word, add_special_tokens=False).ids
        return ids[:MAX_PIECES_PER_WORD] or [self._unknown]
