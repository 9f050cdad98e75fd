"""Split English prose into words, as offsets into it, and normalize it."""

import os
import re
import unicodedata

Offsets = tuple[int, int]

NEWS_AGENCY = r"\((?:AP|AFP|Reuters|CNN|UPI|Xinhua|Bloomberg)\)"  # as a dateline credits it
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
_APOSTROPHES = "'’‘`´ʼ′"
_CLITIC = rf"(?:n[{_APOSTROPHES}]t|[{_APOSTROPHES}](?:nt|s|d|m|ll|re|ve))(?!{_LETTER})"
# The first half of a contraction that lacks its apostrophe. "well", "were" and "shed" are words.
_BARE_HOST = r"""(?: (?:do|does|did|is|are|was|were|has|have|had|ai|ca|sha|might|must|need
                        |[cw]ould|should)(?=nt\b)
                    | (?<!his\ )(?<!her\ )(?<!their\ )wo(?=nt\b(?!\ to\b))
                    | i(?=(?-i:m|ve)\b) | (?:you|they)(?=(?:re|ve|ll|d)\b)
                    | (?:we|[cw]ould|should)(?=ve\b) | (?:s?he|that|there|what)(?=s\b) )"""
# The treebank keeps these with their word: "re-enter", "co-founder".
_PREFIX = rf"(?:re|co|de|un|pre|mis|dis|e)[-\u2010\u2011](?={_LETTER}{{2}})"
_BULLET = re.compile(r"[-*+•◦▪‣⁃]\s")
_WORD = re.compile(
    rf"""{_TIME_STAMP}
       | {_CLITIC} | (?:{_TITLES})\. | (?:[a-z]\.){{2,}} | \d+(?:[.,:]\d+)+ | can(?=not\b)
       | {_BARE_HOST}
       | (?:{_PREFIX})? (?:(?!{_CLITIC})(?:{_LETTER}|(?<={_LETTER})['’](?={_LETTER})))+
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
_NO_APOSTROPHES = str.maketrans("", "", _APOSTROPHES)
_PLAIN_HYPHENS = str.maketrans("\u2010\u2011", "--")
# What each half of a contraction can stand for, the commonest first.
FULL_FORMS = {
    "n't": ("not",),
    "ca": ("can",),
    "wo": ("will",),
    "sha": ("shall",),
    "ai": ("is", "am", "are", "has", "have"),
    "'ll": ("will",),
    "'d": ("would", "had", "did"),
    "'s": ("is", "has", "us"),
    "'m": ("am",),
    "'re": ("are",),
    "'ve": ("have",),
}
_CLITICS = {clitic.replace("'", ""): clitic for clitic in FULL_FORMS if "'" in clitic}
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
    return offsets, [normalized_word(text, start, end) for start, end in offsets]


def normalized_word(text: str, start: int, end: int) -> str:
    """A word with plain typography. A clitic has one spelling, however it was typed."""
    word = text[start:end]
    letters = word.translate(_NO_APOSTROPHES).lower() if len(word) <= 3 else ""
    if letters in _CLITICS and (len(letters) < len(word) or text[start - 1 : start].isalpha()):
        return _CLITICS[letters]
    return word if word.isascii() else clean(word).translate(_PLAIN_HYPHENS)


def detokenize(tokens: str) -> str:
    """Undo Penn Treebank tokenization, so that events read like those of any other text."""
    for escape, plain in _TREEBANK_ESCAPES.items():
        tokens = tokens.replace(escape, plain)
    return _TREEBANK_SPACE.sub("", clean(tokens))
