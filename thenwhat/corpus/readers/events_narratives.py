"""EventsNarratives (Yao and Huang, 2018): `<doc_id> ID`, then `<word> tokens` for each sentence.

This is the layout of its news file. Its novel and blog files have not been tried.
"""

import re
from collections.abc import Iterator

from thenwhat.corpus.document import Document, join_sentences
from thenwhat.corpus.file import File
from thenwhat.text import detokenize

_TAGGED = re.compile(r"\s*<(doc_id|word)>(.*)")


def recognises(file: File) -> bool:
    return any(_TAGGED.match(line) for line in file.first_lines[:20])


def read(file: File) -> Iterator[Document]:
    name = None
    sentences: list[str] = []
    for match in filter(None, map(_TAGGED.match, file.lines())):
        tag, content = match[1], match[2].strip()
        if tag == "doc_id":
            if sentences:
                yield _document(name, sentences)
            name, sentences = content, []
        elif content:
            sentences.append(detokenize(content))
    if sentences:
        yield _document(name, sentences)


def _document(name: str | None, sentences: list[str]) -> Document:
    text, offsets = join_sentences(sentences)
    return Document(text, name, sentences=offsets, read_as="EventsNarratives")
