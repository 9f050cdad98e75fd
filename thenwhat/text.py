"""Split English prose into words, as offsets into it, and normalize it."""

import os
import re
import unicodedata

Offsets = tuple[int, int]

BLANK_LINES = re.compile(r"\n(?:[^\S\n]*\n)+")

# These keep their full stop: "Mr." is one word.
_TITLES = (
    "mr|mrs|ms|messrs|mme|mlle|dr|prof|st|mt|capt|col|gen|lieut|lt|sgt|rev|hon|gov|vs|e\\.g|i\\.e"
)
_CLOCK = r"\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d(?!:))?"
_DATE = r"\d{4}[-/]\d\d[-/]\d\d|\d\d?/(?:\d\d?|[a-z]{3})/\d{4}"
_TIME_STAMP = rf"(?=\d)(?:(?:{_DATE})(?:[T: ]{_CLOCK})?|\d\d:\d\d[\d:.]*Z)(?![^\W_])"
_LETTER = r"(?:[^\W_]|[\u0300-\u036f\u00ad])"
# Emoji and invisible characters play no role, and the tagger would take each for an unknown word.
_IGNORED_CHARACTERS = (
    r"\s_\x00-\x1f\x7f-\x9f\u200b-\u200f\u2060\u2600-\u27bf\ud800-\udfff\ufe0f\ufeff"
    r"\U0001f000-\U0001faff"
)
_CLITIC = rf"(?:n['’]t|['’](?:s|d|m|ll|re|ve))(?!{_LETTER})"
_BULLET = re.compile(r"[-*+•◦▪‣⁃]\s")
_WORD = re.compile(
    rf"""{_TIME_STAMP}
       | {_CLITIC} | (?:{_TITLES})\. | (?:[a-z]\.){{2,}} | \d+(?:[.,:]\d+)+ | can(?=not\b)
       | (?:(?!{_CLITIC})(?:{_LETTER}|(?<={_LETTER})['’](?={_LETTER})))+
       | -{{2,}} | \.{{2,}} | [^{_IGNORED_CHARACTERS}]""",
    re.VERBOSE | re.IGNORECASE,
)
_PLAIN_TYPOGRAPHY = {
    "“": '"',
    "”": '"',
    "‘": "'",
    "’": "'",
    "—": "--",
    "…": "...",
    "\u00ad": "",
    "\ufeff": "",
}
# These two start with a literal, which `re` scans for quickly, and then look back.
_ITALICS = re.compile(r"_(?:(?<![^\W_]_)_*|_*(?![^\W_]))")
_WRAP_AT_A_DASH = re.compile(r"-(?<=\S-)[ \t]*(?:\r\n?|\n)[ \t]*(?=\w)")
# Halves of contractions, which are no words once they stand alone in an event's text.
_CONTRACTIONS = {
    "n't": "not",
    "ca": "can",
    "wo": "will",
    "sha": "shall",
    "'ll": "will",
    "'d": "would",
    "'m": "am",
    "'re": "are",
    "'ve": "have",
}
_TREEBANK_ESCAPES = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
    "\\/": "/",
    "\\*": "*",
    "`` ": '"',
    " ''": '"',
    "``": '"',
    "''": '"',
    "` ": "'",
}
_TREEBANK_SPACE = re.compile(
    r" (?=[.,;:!?%)\]}]|(?:n't|'s|'d|'m|'ll|'re|'ve|')(?!\w))|(?<=[(\[{$]) "
)


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can hold but Parquet and tokenizers reject."""
    return text.encode(errors="replace").decode()


def displayable(path: str) -> str:
    """Make a path printable: each byte that is not UTF-8 becomes a `\\xNN` escape."""
    return os.fsencode(path).decode(errors="backslashreplace")


def clean(text: str) -> str:
    """Normalize quotes, dashes, accents and white space, and remove `_italics_` marks."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
        for mark, plain in _PLAIN_TYPOGRAPHY.items():  # many times faster than `translate`
            text = text.replace(mark, plain)
    if "-" in text:
        text = _WRAP_AT_A_DASH.sub("-", text)
    return " ".join((_ITALICS.sub("", text) if "_" in text else text).split())


def split_words(text: str, sentence: Offsets) -> list[Offsets]:
    """Tokenize as the Penn Treebank does: "didn't" is "did" and "n't", a hyphen stands alone."""
    start, end = sentence
    if bullet := _BULLET.match(text, start, end):  # the tagger would miss the verb after it
        start = bullet.end()
    return [match.span() for match in _WORD.finditer(text, start, end)]


def words_of(text: str, sentence: Offsets) -> tuple[list[Offsets], list[str]]:
    """A sentence's words: their offsets, and their normalized text."""
    offsets = split_words(text, sentence)
    words = [text[start:end] for start, end in offsets]
    return offsets, [word if word.isascii() else clean(word) for word in words]


def expand_contraction(word: str) -> str:
    """The full form of half a contraction, or else the word itself."""
    return _CONTRACTIONS.get(word, word)


def detokenize(tokens: str) -> str:
    """Undo Penn Treebank tokenization, so that events read like those of any other text."""
    for escape, plain in _TREEBANK_ESCAPES.items():
        tokens = tokens.replace(escape, plain)
    return _TREEBANK_SPACE.sub("", clean(tokens))
