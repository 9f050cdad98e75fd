"""Text that was tokenised in the way of the Penn Treebank."""

import re

from thenwhat.text import clean

_ESCAPES = {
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
_SPACE_OF_TOKENISING = re.compile(
    r" (?=[.,;:!?%)\]}]|(?:n't|'s|'d|'m|'ll|'re|'ve|')(?!\w))|(?<=[(\[{$]) "
)


def as_prose(tokens: str) -> str:
    """Undo the tokenising, so that these events are spelt like those of any other text."""
    for escape, plain in _ESCAPES.items():
        tokens = tokens.replace(escape, plain)
    return _SPACE_OF_TOKENISING.sub("", clean(tokens))
