"""The simpler sentence splitter that the papers' benchmarks and MEtR's inputs are defined with.

Never improve it: scores compare only on the same examples, encoded in the same way.
"""

import re

from thenwhat.text import Offsets

# A full stop after one of these never ends a sentence.
_TITLES = (
    "mr|mrs|ms|messrs|mme|mlle|dr|prof|st|mt|capt|col|gen|lieut|lt|sgt|rev|hon|gov|vs|e\\.g|i\\.e"
)
# After one of these it does, but only before a capital.
_ABBREVIATIONS = r"(?:[a-z]\.)+[a-z]|etc|jr|sr|inc|ltd|co|jan|feb|aug|sept|oct|nov|dec|ft|lbs?|oz"
_TITLE_OR_INITIAL = re.compile(rf"(?<![\w.'’])(?:(?i:{_TITLES})|[A-HJ-Z]|(?:[A-Z]\.)+[A-LN-Z])$")
_ABBREVIATION = re.compile(rf"(?<![\w.])(?:{_ABBREVIATIONS})$", re.IGNORECASE)
_POSSIBLE_END = re.compile(
    r"""(?P<blank>(?:\r\n?+|\n)[^\S\r\n]*[\r\n])
      | (?<![.!?…])(?P<stop>[.!?…]++["'”’)\]_]*+)(?=\s+["'“‘(\[_]*(?P<next>\S))
      | (?<=[a-z]{2})[.!?](?=[A-Z][a-z]+\s)""",
    re.VERBOSE,
)


def split_pinned_sentences(text: str) -> list[Offsets]:
    ends = [match.end() for match in _POSSIBLE_END.finditer(text) if _ends_sentence(text, match)]
    sentences = []
    for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
        piece = text[start:end]
        if any(map(str.isalnum, piece)):
            sentences.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
    return sentences


def _ends_sentence(text: str, match: re.Match[str]) -> bool:
    if match["blank"]:
        return True
    before = text[max(0, match.start() - 12) : match.start()]
    if match[0] == "." and _TITLE_OR_INITIAL.search(before):
        return False
    if not match["stop"] or match["next"].isupper():
        return True
    return match["stop"] == "." and not _ABBREVIATION.search(before)
