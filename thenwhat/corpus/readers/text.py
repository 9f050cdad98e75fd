"""Plain text: a book, joined Project Gutenberg books, stories parted by a token, or a log."""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice
from operator import itemgetter

from thenwhat.corpus.document import Document, Problem
from thenwhat.corpus.file import File
from thenwhat.corpus.readers import gutenberg
from thenwhat.text import BLANK_LINES

# Books of 2002 and 2003 have their small print at the end.
_CLOSING_LICENCE = re.compile(r"\*END.*EBOOKS")
_TITLE = re.compile(r"^Title: *(.+)", re.MULTILINE)
_STORY_SEPARATOR = re.compile(r"<\|(?:end|start)_?of_?text\|>", re.IGNORECASE)
_BREAKS = (BLANK_LINES, re.compile(r"[.!?]\s"))
# Stands for a paragraph that was removed, so that its neighbours do not become one passage.
GAP = "* * *"
# Begins each item of a marked-up list, which may have no full stop and yet is no heading.
BULLET = "• "
_MAX_DOCUMENT_CHARACTERS = 8_000_000  # characters; a longer text is read in parts
_MAX_STORY_CHARACTERS = 20_000  # a longer text between separators is cut like any book
_MAX_BOILERPLATE_CHARACTERS = 60_000
_MAX_LOG_LINES = 1000


def read(file: File) -> Iterator[Document | Problem]:
    blocks = _blocks(file.lines())
    first = next(blocks)
    has_stories = bool(_STORY_SEPARATOR.search(first))
    read_as = "plain text, parted by <|endoftext|>" if has_stories else "plain text"
    for _, pieces in groupby(_numbered_by_story(chain([first], blocks)), key=itemgetter(0)):
        for result in read_books((text for _, text in pieces), None, read_as):
            if has_stories and isinstance(result, Document):
                is_book = len(result.text) > _MAX_STORY_CHARACTERS
                result = replace(result, text=result.text.strip(), is_book=is_book)
            yield result


def read_log(file: File) -> Iterator[Document]:
    """A log is no book: cutting it would take each line without a full stop for a heading."""
    lines = file.lines()
    while text := "".join(islice(lines, _MAX_LOG_LINES)):
        yield Document(text, read_as="log")


def read_paragraphs(text: str, title: str | None, read_as: str) -> Iterator[Document | Problem]:
    """Read the text of a marked-up document, without the gaps that part nothing."""
    paragraphs = filter(None, map(str.strip, BLANK_LINES.split(text)))
    runs = groupby(paragraphs, key=lambda paragraph: paragraph == GAP)
    sections = ["\n\n".join(run) for is_gap, run in runs if not is_gap]
    return read_books([f"\n\n{GAP}\n\n".join(sections)], title, read_as)


def _numbered_by_story(blocks: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Split blocks at each separator, and number each piece by the story that it belongs to."""
    number = 0
    for block in blocks:
        pieces = _STORY_SEPARATOR.split(block)
        yield from enumerate(pieces, start=number)
        number += len(pieces) - 1


def read_books(
    lines: Iterable[str], title: str | None, read_as: str
) -> Iterator[Document | Problem]:
    """Split a text into its books. In joined Gutenberg files, each START line begins one."""
    text, is_gutenberg = "", False

    def book(text: str) -> Document:
        if is_gutenberg:
            kind = f"{read_as}, Project Gutenberg"
            return Document(_body(text), title, is_book=True, read_as=kind, is_gutenberg=True)
        return Document(text, title, is_book=True, read_as=read_as)

    for block in _blocks(lines):
        searched = max(0, len(text) - 1000)
        text += block
        while marker := gutenberg.START.search(text, searched):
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
        outside = "".join(gutenberg.END.split(text, maxsplit=1)[1:]) if begins_with_a_book else text
        if len(outside) > _MAX_BOILERPLATE_CHARACTERS:
            yield Problem(
                "text outside a book",
                f"{len(outside):,} characters lie outside Project Gutenberg's START and END "
                "lines: put them in a file of their own",
            )


def _body(text: str) -> str:
    """The story of a Gutenberg book, with a `GAP` for each paragraph that is removed."""
    paragraphs = gutenberg.story_paragraphs(text)
    return "\n\n".join(GAP if paragraph is None else paragraph for paragraph in paragraphs)
