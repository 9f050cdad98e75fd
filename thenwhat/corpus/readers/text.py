"""Plain text, and Project Gutenberg books without their boilerplate."""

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
_EDITORIAL_NOTE = re.compile(
    r"\[(?:Illustration|Footnote|Sidenote|Transcriber|Picture)(?:[^][]|\[[^][]*\]){0,3000}\]"
    r"|\[\d{1,3}\]|\{\d{1,3}\}|\[\*\]",
    re.IGNORECASE,
)
_BOILERPLATE = re.compile(
    r"project gutenberg|distributed proofread|transcriber|\be-?(?:text|book)s?\b|https?://"
    r"|\A\W*produced by|all rights reserved|\bcopyright\b|frontispiece|text enclosed by"
    r"|typographical|\btypos\b|hyphenat|\A\[.*\]\Z"
)
_ADVERTISEMENT = re.compile(
    r"\b(?:12|16|18) ?mo\b|\b(?:8vo|4to)\b|post-?paid|per volume|cloth[ -]bound"
    r"|\bcloth, (?:illus|price|\d|\$)",
    re.IGNORECASE,
)
# Any match of the two patterns above holds one of these, which are far faster to search for.
_KEYWORDS = (
    *("gutenberg", "proofread", "transcriber", "text", "ebook", "e-book", "://", "produced by"),
    *("reserved", "copyright", "frontispiece", "typo", "hyphenat", "[", "cloth", "paid"),
    *("volume", "12", "16", "18", "8vo", "4to"),
)
_BREAKS = (BLANK_LINES, re.compile(r"[.!?]\s"))
_BACK_MATTER_START = 0.85
# Stands for a paragraph that was removed, so that its neighbours do not become one passage.
GAP = "* * *"
_MAX_DOCUMENT_CHARACTERS = 8_000_000  # characters; a longer text is read in parts
_MAX_BOILERPLATE_CHARACTERS = 60_000


def read(file: File) -> Iterator[Document | Problem]:
    return read_books(file.lines(), None, "plain text")


def read_books(
    lines: Iterable[str], title: str | None, read_as: str
) -> Iterator[Document | Problem]:
    """Split a text into its books. In joined Gutenberg files, each START line begins one."""
    text, is_gutenberg = "", False

    def book(text: str) -> Document:
        if is_gutenberg:
            return Document(
                _body(text), title, is_book=True, read_as=f"{read_as}, Project Gutenberg"
            )
        return Document(text, title, is_book=True, read_as=read_as)

    for block in _blocks(lines):
        searched = max(0, len(text) - 1000)
        text += block
        while marker := _START.search(text, searched):
            before, text, searched = text[: marker.start()], text[marker.end() :], 0
            if is_gutenberg and _CLOSING_LICENCE.match(marker[0]):
                text, searched = before + text, len(before)
                continue
            if is_gutenberg:
                yield book(before)
            yield from _stray_text(before, is_gutenberg)
            titles = _TITLE.findall(before)
            title, is_gutenberg = titles[-1].strip() if titles else None, True
        while len(text) > _MAX_DOCUMENT_CHARACTERS:
            cut = _split_offset(text)
            yield book(text[:cut])
            text = text[cut:]
    yield book(text)
    if is_gutenberg:
        yield from _stray_text(text, begins_with_a_book=True)


def _blocks(lines: Iterable[str]) -> Iterator[str]:
    block, size = [], 0
    for line in lines:
        block.append(line)
        if (size := size + len(line)) > _MAX_DOCUMENT_CHARACTERS // 8:
            yield "".join(block)
            block, size = [], 0
    yield "".join(block)


def _split_offset(text: str) -> int:
    """Choose a break by the hash of the text there, so an edit moves few later splits."""
    for pattern in _BREAKS:
        matches = pattern.finditer(text, _MAX_DOCUMENT_CHARACTERS // 4, _MAX_DOCUMENT_CHARACTERS)
        if offsets := [match.end() for match in matches]:
            return min(offsets, key=lambda offset: zlib.crc32(text[offset : offset + 40].encode()))
    return _MAX_DOCUMENT_CHARACTERS


def _stray_text(text: str, begins_with_a_book: bool) -> Iterator[Problem]:
    if len(text) > _MAX_BOILERPLATE_CHARACTERS:
        outside = "".join(_END.split(text, maxsplit=1)[1:]) if begins_with_a_book else text
        if len(outside) > _MAX_BOILERPLATE_CHARACTERS:
            yield Problem(
                "text outside a book",
                f"{len(outside):,} characters lie outside Project Gutenberg's START and END "
                "lines: put them in a file of their own",
            )


def _body(text: str) -> str:
    """The story of a Gutenberg book, with a `GAP` for each paragraph that is removed."""
    text = _END.split(text, maxsplit=1)[0]
    # Publishers' advertisements follow the story's last words.
    last_pages = int(len(text) * _BACK_MATTER_START)
    if endings := list(_THE_END.finditer(text, last_pages)):
        text = text[: endings[-1].start()]
    elif advertisement := _ADVERTISEMENT.search(text, last_pages):
        text = text[: advertisement.end()]
    margin = _usual_indent(text)
    paragraphs = BLANK_LINES.split(_EDITORIAL_NOTE.sub("", text))
    return "\n\n".join(
        paragraph if _is_story(paragraph, margin) else GAP for paragraph in paragraphs
    )


def _is_story(paragraph: str, margin: int) -> bool:
    line = " ".join(paragraph.lower().split())
    is_suspect = any(keyword in line for keyword in _KEYWORDS)
    if is_suspect and (_BOILERPLATE.search(line) or _ADVERTISEMENT.search(line)):
        return False
    return not _is_indented_block(paragraph, margin)


def _indents(text: str) -> list[int]:
    return [len(line) - len(line.lstrip()) for line in text.split("\n") if line.strip()]


def _usual_indent(text: str) -> int:
    indents = sorted(_indents(text))
    return indents[len(indents) // 4] if indents else 0


def _is_indented_block(paragraph: str, margin: int) -> bool:
    """Whether every line is indented, as in verse, letters and tables."""
    indents = _indents(paragraph)
    return len(indents) > 1 and min(indents) > margin
