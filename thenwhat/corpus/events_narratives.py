"""EventsNarratives (Yao and Huang, 2018): `<doc_id> ID`, then `<word> tokens` for each sentence.

This is the layout of its news file. Its novel and blog files have not been tried.
"""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from thenwhat.corpus.decoding import read_lines
from thenwhat.corpus.document import Document
from thenwhat.text import clean

_TAGGED = re.compile(r"\s*<(doc_id|word)>(.*)")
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


def recognises(path: Path) -> bool:
    return any(map(_TAGGED.match, islice(read_lines(path), 20)))


def read(path: Path) -> Iterator[Document]:
    name = None
    sentences: list[str] = []
    for match in filter(None, map(_TAGGED.match, read_lines(path))):
        tag, content = match[1], match[2].strip()
        if tag == "doc_id":
            if sentences:
                yield _document(name, sentences)
            name, sentences = content, []
        elif content:
            sentences.append(_as_prose(content))
    if sentences:
        yield _document(name, sentences)


def _as_prose(tokens: str) -> str:
    """Undo the tokenising, so that these events are spelt like those of any other text."""
    for escape, plain in _ESCAPES.items():
        tokens = tokens.replace(escape, plain)
    return _SPACE_OF_TOKENISING.sub("", clean(tokens))


def _document(name: str | None, sentences: list[str]) -> Document:
    offsets, start = [], 0
    for sentence in sentences:
        offsets.append((start, start + len(sentence)))
        start += len(sentence) + 1
    return Document(" ".join(sentences), name, sentences=tuple(offsets))
