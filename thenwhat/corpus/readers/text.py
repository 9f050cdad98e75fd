"""Plain text, and Project Gutenberg books less everything that the author did not write."""

import re
import zlib
from collections.abc import Iterable, Iterator

from thenwhat.corpus.document import Document, Problem
from thenwhat.corpus.file import File
from thenwhat.text import BLANK_LINES

_LINES = re.IGNORECASE | re.MULTILINE
# Either marker may run over several lines.
_START = re.compile(
    r"^\*{3} ?START OF TH(?:E|IS) PROJECT GUTENBERG[^*]{0,400}\*+|^\*END[* ]THE SMALL PRINT.*",
    _LINES,
)
# Books of 2002 and 2003 have their small print at the end.
_CLOSING_LICENCE = re.compile(r"\*END.*EBOOKS")
_END = re.compile(
    r"^[^\w\n]*END (?:OF )?(?:TH(?:E|IS) )?PROJECT GUTENBERG|^\*+PROJECT GUTENBERG ETEXT", _LINES
)
_TITLE = re.compile(r"^Title: *(.+)", re.MULTILINE)
_THE_END = re.compile(r"^[ \t_*]*(?:THE END|The End|FINIS)[._* \t]*$", re.MULTILINE)
_INSERT = re.compile(
    r"\[(?:Illustration|Footnote|Sidenote|Transcriber|Picture)(?:[^][]|\[[^][]*\]){0,3000}\]"
    r"|\[\d{1,3}\]|\{\d{1,3}\}|\[\*\]",
    re.IGNORECASE,
)
_NOT_THE_AUTHOR = re.compile(
    r"project gutenberg|distributed proofread|transcriber|\be-?(?:text|book)s?\b|https?://"
    r"|\A\W*produced by|all rights reserved|\bcopyright\b|frontispiece|text enclosed by"
    r"|typographical|\btypos\b|hyphenat|\A\[.*\]\Z"
)
_BOOKSELLING = re.compile(
    r"\b(?:12|16|18) ?mo\b|\b(?:8vo|4to)\b|post-?paid|per volume|cloth[ -]bound"
    r"|\bcloth, (?:illus|price|\d|\$)",
    re.IGNORECASE,
)
# A part of each of the two patterns' choices. To look for these first saves most of the time.
_CLUES = (
    *("gutenberg", "proofread", "transcriber", "text", "ebook", "e-book", "://", "produced by"),
    *("reserved", "copyright", "frontispiece", "typo", "hyphenat", "[", "cloth", "paid"),
    *("volume", "12", "16", "18", "8vo", "4to"),
)
_BREAKS = (BLANK_LINES, re.compile(r"[.!?]\s"))
_LAST_PAGES = 0.85
# It stands for a paragraph that was taken out, so that its neighbours do not become one passage.
GAP = "* * *"
_LONGEST_DOCUMENT = 8_000_000  # characters; a longer text is read in parts
_LONGEST_BOILERPLATE = 60_000


def read(file: File) -> Iterator[Document | Problem]:
    return books_in(file.lines(), None, "plain text")


def books_in(lines: Iterable[str], title: str | None, read_as: str) -> Iterator[Document | Problem]:
    """A file may be several books joined: each one's header is the tail of the text before it."""
    text, is_gutenberg = "", False

    def book(text: str) -> Document:
        if is_gutenberg:
            return Document(_body(text), title, True, read_as=f"{read_as}, Project Gutenberg")
        return Document(text, title, True, read_as=read_as)

    for block in _blocks(lines):
        searched = max(0, len(text) - 1000)
        text += block
        while marker := _START.search(text, searched):
            before, text, searched = text[: marker.start()], text[marker.end() :], 0
            if is_gutenberg and _CLOSING_LICENCE.match(marker[0]):
                text, searched = before + text, len(before)
                continue
            yield from [book(before)] if is_gutenberg else []
            yield from _stray_text(before, is_gutenberg)
            titles = _TITLE.findall(before)
            title, is_gutenberg = titles[-1].strip() if titles else None, True
        while len(text) > _LONGEST_DOCUMENT:
            cut = _place_to_cut(text)
            yield book(text[:cut])
            text = text[cut:]
    yield book(text)
    yield from _stray_text(text, True) if is_gutenberg else []


def _blocks(lines: Iterable[str]) -> Iterator[str]:
    block, size = [], 0
    for line in lines:
        block.append(line)
        if (size := size + len(line)) > _LONGEST_DOCUMENT // 8:
            yield "".join(block)
            block, size = [], 0
    yield "".join(block)


def _place_to_cut(text: str) -> int:
    """The text itself chooses among its breaks, so an edit moves few of the cuts after it."""
    for pattern in _BREAKS:
        found = pattern.finditer(text, _LONGEST_DOCUMENT // 4, _LONGEST_DOCUMENT)
        if places := [match.end() for match in found]:
            return min(places, key=lambda at: zlib.crc32(text[at : at + 40].encode()))
    return _LONGEST_DOCUMENT


def _stray_text(text: str, begins_with_a_book: bool) -> Iterator[Problem]:
    if len(text) > _LONGEST_BOILERPLATE:
        outside = "".join(_END.split(text, maxsplit=1)[1:]) if begins_with_a_book else text
        if len(outside) > _LONGEST_BOILERPLATE:
            yield Problem(
                "text outside a book",
                f"{len(outside):,} characters lie outside Project Gutenberg's START and END "
                "lines: put them in a file of their own",
            )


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
    return "\n\n".join(one if _is_the_story(one, margin) else GAP for one in paragraphs)


def _is_the_story(paragraph: str, margin: int) -> bool:
    line = " ".join(paragraph.lower().split())
    is_suspect = any(map(line.__contains__, _CLUES))
    if is_suspect and (_NOT_THE_AUTHOR.search(line) or _BOOKSELLING.search(line)):
        return False
    return not _is_set_off(paragraph, margin)


def _indents(text: str) -> list[int]:
    return [len(line) - len(line.lstrip()) for line in text.split("\n") if line.strip()]


def _usual_indent(text: str) -> int:
    indents = sorted(_indents(text))
    return indents[len(indents) // 4] if indents else 0


def _is_set_off(paragraph: str, margin: int) -> bool:
    """Verse, letters and tables are indented on every line."""
    indents = _indents(paragraph)
    return len(indents) > 1 and min(indents) > margin
