"""Plain text, and Project Gutenberg books less everything that the author did not write."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from thenwhat.corpus.decoding import read_lines
from thenwhat.corpus.document import Document
from thenwhat.text import BLANK_LINES

_LINES = re.IGNORECASE | re.MULTILINE
# Either marker may run over several lines.
_START = re.compile(
    r"^\*{3} ?START OF TH(?:E|IS) PROJECT GUTENBERG[^*]{0,400}\*+|^\*END[* ]THE SMALL PRINT.*",
    _LINES,
)
_END = re.compile(
    r"^[^\w\n]*END (?:OF )?(?:TH(?:E|IS) )?PROJECT GUTENBERG|^\*+PROJECT GUTENBERG ETEXT", _LINES
)
_TITLE = re.compile(r"^Title: *(.+)", re.MULTILINE)
_THE_END = re.compile(r"^[ \t_*]*(?:THE END|The End|FINIS)[._* \t]*$", re.MULTILINE)
_INSERT = re.compile(
    r"\[(?:Illustration|Footnote|Sidenote|Transcriber|Picture)(?:[^][]|\[[^][]*\]){0,3000}\]"
    r"|\[\d{1,3}\]",
    re.IGNORECASE,
)
_NOT_THE_AUTHOR = re.compile(
    r"project gutenberg|distributed proofread|transcriber|\be-?(?:text|book)s?\b|https?://"
    r"|\A\W*produced by|all rights reserved|\bcopyright\b|frontispiece|text enclosed by"
    r"|typographical|\btypos\b|hyphenat",
    re.IGNORECASE,
)
_BOOKSELLING = re.compile(
    r"\b(?:12|16|18) ?mo\b|\b(?:8vo|4to)\b|post-?paid|per volume|cloth[ -]bound"
    r"|\bcloth, (?:illus|price|\d|\$)",
    re.IGNORECASE,
)
_LAST_PAGES = 0.85
# It stands for a paragraph that was taken out, so that its neighbours do not become one passage.
_GAP = "* * *"


def read(path: Path) -> Iterator[Document]:
    text = "".join(read_lines(path))
    # A file may be several books joined: each one's header is the tail of the part before it.
    parts = _START.split(text)
    if len(parts) == 1:
        yield Document(text, is_book=True)
    for before, book in pairwise(parts):
        titles = _TITLE.findall(before)
        yield Document(_body(book), titles[-1].strip() if titles else None, is_book=True)


def _body(text: str) -> str:
    text = _END.split(text, maxsplit=1)[0]
    # Publishers' advertisements follow the story's last words.
    last_pages = int(len(text) * _LAST_PAGES)
    if endings := list(_THE_END.finditer(text, last_pages)):
        text = text[: endings[-1].start()]
    elif advertisement := _BOOKSELLING.search(text, last_pages):
        text = text[: advertisement.end()]
    margin = _usual_indent(text)
    paragraphs = BLANK_LINES.split(_INSERT.sub("", text))
    return "\n\n".join(one if _is_the_story(one, margin) else _GAP for one in paragraphs)


def _is_the_story(paragraph: str, margin: int) -> bool:
    line = " ".join(paragraph.split())
    return not (
        _NOT_THE_AUTHOR.search(line) or _BOOKSELLING.search(line) or _is_set_off(paragraph, margin)
    )


def _indents(text: str) -> list[int]:
    return [len(line) - len(line.lstrip()) for line in text.split("\n") if line.strip()]


def _usual_indent(text: str) -> int:
    indents = sorted(_indents(text))
    return indents[len(indents) // 4] if indents else 0


def _is_set_off(paragraph: str, margin: int) -> bool:
    """Verse, letters and tables are indented on every line."""
    indents = _indents(paragraph)
    return len(indents) > 1 and min(indents) > margin
