"""Where paragraphs end, whether a text is hard-wrapped or has one on each line."""

import re
from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import NamedTuple

from thenwhat.corpus.document import Document
from thenwhat.text import Offsets, clean, split_sentences

_WIDEST_WRAPPED_LINE = 200
_LONGEST_TITLE = 100
_LONGEST_BARE_STEP = 60
_BLANK_LINES = re.compile(r"(?:\r\n?+|\n)(?:[^\S\r\n]*+(?:\r\n?+|\n))++")
_LINE = re.compile(r"(?<![^\r\n])[^\S\r\n]*+\S[^\r\n]*")
_FINISHED = re.compile(r"""[.!?:…]["'”’)\]_]*\s*$""")
_OPENING = re.compile(r"""\s*["'“‘_]*[A-Z]\S*""")
_MARKER = re.compile(r"\s*(?:\d{1,2}[.)]|•)\s+(?=\S)")


class Paragraph(NamedTuple):
    start: int
    end: int
    is_listed: bool = False  # an item of a list, without its number


def is_finished(text: str) -> bool:
    return bool(_FINISHED.search(text.rstrip()[-10:]))


def sentences_of(document: Document) -> list[Offsets]:
    """Dialogue and headings included."""
    if document.sentences:
        return list(document.sentences)
    return [
        (first + start, first + end)
        for first, last, _ in paragraphs(document.text)
        for start, end in split_sentences(document.text[first:last])
    ]


def paragraphs(text: str) -> Iterator[Paragraph]:
    is_bare_steps = _is_bare_steps(text)
    edges = [0, *(edge for gap in _BLANK_LINES.finditer(text) for edge in gap.span()), len(text)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        lines = list(_LINE.finditer(text, start, end))
        marked = [line for line in lines if _MARKER.match(line[0])]
        if is_bare_steps or len(marked) > 1:
            starts = {line.start() for line in (lines if is_bare_steps else [lines[0], *marked])}
            for first, last in pairwise([*sorted(starts), end]):
                marker = _MARKER.match(text, first, last)
                yield Paragraph(marker.end() if marker else first, last, is_listed=True)
        elif lines:
            firsts = [lines[at].start() for at in _first_lines([line[0] for line in lines])]
            yield from starmap(Paragraph, pairwise([*firsts, end]))


def _is_bare_steps(text: str) -> bool:
    """One block of short lines with no stop among them, which is no wrapped prose."""
    if re.search(r"[.!?…]", text):
        return False
    return all(0 < len(line.strip()) <= _LONGEST_BARE_STEP for line in text.strip().splitlines())


def _first_lines(lines: list[str]) -> list[int]:
    """Of the paragraphs among lines that no blank one parts."""
    width = max(len(line.rstrip()) for line in lines)
    pairs = list(enumerate(pairwise(lines), start=1))
    if len(lines) == 1 or width > _WIDEST_WRAPPED_LINE or all(map(_is_a_paragraph, lines)):
        breaks = [at for at, (above, line) in pairs if not _runs_on(above, line)]
        if len(breaks) >= 0.75 * len(pairs):  # otherwise it is wrapped after all, if widely
            return [0, *breaks]
    return [0, *(at for at, (above, line) in pairs if _are_apart(above.rstrip(), line, width))]


def _is_a_paragraph(line: str) -> bool:
    """As opposed to a sentence on a line of its own."""
    return is_finished(line) and len(split_sentences(clean(line))) > 1


def _runs_on(above: str, line: str) -> bool:
    return line.lstrip()[0].islower() or (len(above) > _LONGEST_TITLE and not is_finished(above))


def _are_apart(above: str, line: str, width: int) -> bool:
    """By an indent, or because the line above is a title: unfinished, yet with room to spare."""
    is_indented = line[0].isspace() and not above[0].isspace()
    if not (is_indented or len(above) < width / 2) or not (opening := _OPENING.match(line)):
        return False
    if is_indented:
        return is_finished(above)
    return above[-1].isalnum() and len(above) + len(opening[0]) < width * 0.6
