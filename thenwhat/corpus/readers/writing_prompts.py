"""WritingPrompts (Fan et al., 2018): a tokenized story on each line, with `<newline>` marks."""

import re
from collections.abc import Iterator

from thenwhat.corpus.document import Document
from thenwhat.corpus.file import File
from thenwhat.text import detokenize

_NEWLINE = "<newline>"
# Its tokenizer also parted curly quotes and apostrophes from their words, and split "gonna".
_SPLIT_WORD = re.compile(
    r" (’) (?=(?:[stdm]|ll|re|ve)\b)|(?<=[“‘]) | (?=[”’])|(?<=\b[gw][oa]n) (?=na\b)"
)


def recognises(file: File) -> bool:
    lines = [line for line in file.first_lines if line.strip()]
    return sum(line.count(_NEWLINE) for line in lines) > len(lines) / 2


def read(file: File) -> Iterator[Document]:
    for line in file.lines():
        paragraphs = (detokenize(_SPLIT_WORD.sub(r"\1", part)) for part in line.split(_NEWLINE))
        yield Document("\n\n".join(filter(None, paragraphs)), read_as="one story a line")
