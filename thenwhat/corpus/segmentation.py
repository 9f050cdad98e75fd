"""Segment a document into paragraphs, sentences and passages.

A book is cut into passages of plain narration, since only there does text order stand for time
order. Its paragraphs are found whether it is hard-wrapped or has one on each line.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import NamedTuple

from thenwhat.corpus.document import Document, join_sentences
from thenwhat.corpus.readers.text import GAP
from thenwhat.sentences import split_sentences
from thenwhat.text import Offsets, clean

_MAX_WRAP_WIDTH = 200
_MAX_TITLE_LENGTH = 100
_MAX_STEP_LENGTH = 60
_BLANK_LINES = re.compile(r"(?:\r\n?+|\n)(?:[^\S\r\n]*+(?:\r\n?+|\n))++")
_LINE = re.compile(r"(?<![^\r\n])[^\S\r\n]*+\S[^\r\n]*")
_FINAL_STOP = re.compile(r"""[.!?:…]["'”’)\]_]*\s*$""")
_OPENING = re.compile(r"""\s*["'“‘_]*[A-Z]\S*""")
_LIST_MARKER = re.compile(r"\s*(?:\d{1,2}[.)]|•)\s+(?=\S)")
# Short paragraphs are joined until a passage has this many sentences.
_MIN_PASSAGE_SENTENCES = 5
_HEADING = re.compile(r"(?i:chapter|book|part) (?:\d+|[IVXLC]+|[A-Z][A-Za-z-]+)(?:$|[.:]| ?--)")
_SPEECH = re.compile(
    r"""(?=["«'–―-]) (?:
        (?<!\d)"[^"]*(?:"|$) | «[^»]*(?:»|$)
      | (?<![\w.,!?])'(?!(?i:em|tis|twas|till?|n)\b)'?[A-Za-z].{0,3000}?(?:[.,!?;:-]'(?!\w)|'[;,])
      | (?:^|(?<=[,:.!?]\ ))'(?!Tis|Twas)'?[A-Z].*  # speech that goes on in the next paragraph
      | (?<=[a-z][.,!?])'(?!\w)  # or that began in the last
      | ^(?:--|[-–―])\ ?[A-Z].*
    )""",
    re.VERBOSE,
)
# After `"Run!"` the splitter takes "Tom cried." for a sentence of its own.
_SPEECH_TAG = re.compile(
    r"(?:\S+ ){1,3}(?:said|asked|cried|called|shouted|replied|answered|exclaimed|whispered)\b"
)


class Paragraph(NamedTuple):
    start: int
    end: int
    is_list_item: bool = False  # an item of a list, without its number


class Passage(NamedTuple):
    text: str
    sentences: tuple[Offsets, ...]


def passages(document: Document, cut: bool, drops: Counter[str]) -> Iterator[Passage]:
    """A document's passages: runs of narration if `cut`, or else all of it as one.

    What is left out is counted in `drops`, by reason.
    """
    for sentences in _narration(document.text, drops) if cut else [_all_sentences(document)]:
        if len(sentences) > 1:
            yield Passage(*join_sentences(sentences))
        elif sentences:
            drops["lone sentence"] += 1


def sentences_of(document: Document) -> list[Offsets]:
    """The offsets of all a document's sentences, dialogue and headings included."""
    if document.sentences:
        return list(document.sentences)
    return [
        (first + start, first + end)
        for first, last, _ in paragraphs(document.text)
        for start, end in split_sentences(document.text[first:last])
    ]


def paragraphs(text: str) -> Iterator[Paragraph]:
    is_unmarked_list = _is_unmarked_list(text)
    edges = [0, *(edge for gap in _BLANK_LINES.finditer(text) for edge in gap.span()), len(text)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        lines = list(_LINE.finditer(text, start, end))
        marked = [line for line in lines if _LIST_MARKER.match(line[0])]
        if is_unmarked_list or len(marked) > 1:
            starts = {line.start() for line in (lines if is_unmarked_list else [lines[0], *marked])}
            for first, last in pairwise([*sorted(starts), end]):
                marker = _LIST_MARKER.match(text, first, last)
                yield Paragraph(marker.end() if marker else first, last, is_list_item=True)
        elif lines:
            firsts = [lines[i].start() for i in _paragraph_starts([line[0] for line in lines])]
            yield from starmap(Paragraph, pairwise([*firsts, end]))


def _has_final_stop(text: str) -> bool:
    return bool(_FINAL_STOP.search(text.rstrip()[-10:]))


def _is_unmarked_list(text: str) -> bool:
    """Whether a text is one block of short lines with no stops: steps, not wrapped prose."""
    if re.search(r"[.!?…]", text):
        return False
    return all(0 < len(line.strip()) <= _MAX_STEP_LENGTH for line in text.strip().splitlines())


def _paragraph_starts(lines: list[str]) -> list[int]:
    """The indices of the lines that start a paragraph, in a block with no blank line."""
    width = max(len(line.rstrip()) for line in lines)
    pairs = list(enumerate(pairwise(lines), start=1))
    if len(lines) == 1 or width > _MAX_WRAP_WIDTH or all(_is_a_paragraph(line) for line in lines):
        breaks = [i for i, (above, line) in pairs if not _continues(above, line)]
        if len(breaks) >= 0.75 * len(pairs):  # otherwise it is wrapped after all, if widely
            return [0, *breaks]
    return [0, *(i for i, (above, line) in pairs if _starts_paragraph(above.rstrip(), line, width))]


def _is_a_paragraph(line: str) -> bool:
    """Whether a line is a whole paragraph, rather than one sentence on a line of its own."""
    return _has_final_stop(line) and len(split_sentences(clean(line))) > 1


def _continues(above: str, line: str) -> bool:
    return line.lstrip()[0].islower() or (
        len(above) > _MAX_TITLE_LENGTH and not _has_final_stop(above)
    )


def _starts_paragraph(above: str, line: str, width: int) -> bool:
    """Whether `line` is indented, or follows a title: a short line with no stop."""
    is_indented = line[0].isspace() and not above[0].isspace()
    if not (is_indented or len(above) < width / 2) or not (opening := _OPENING.match(line)):
        return False
    if is_indented:
        return _has_final_stop(above)
    return above[-1].isalnum() and len(above) + len(opening[0]) < width * 0.6


def _all_sentences(document: Document) -> list[str]:
    if document.sentences:
        return [clean(document.text[start:end]) for start, end in document.sentences]
    # Cleaned first, so that typography cannot move the end of a sentence.
    cleaned = _clean_paragraphs(document.text)
    return [
        paragraph[start:end] for paragraph in cleaned for start, end in split_sentences(paragraph)
    ]


def _narration(text: str, drops: Counter[str]) -> Iterator[list[str]]:
    passage: list[str] = []
    for paragraph in _clean_paragraphs(text):
        if _is_heading(paragraph):
            drops["heading or boilerplate"] += 1
            yield passage
            passage = []
            continue
        for sentence, is_speech in _mark_speech(paragraph):
            if is_speech:
                drops["sentence of dialogue"] += 1
                yield passage
                passage = []
            else:
                passage.append(sentence)
        if len(passage) >= _MIN_PASSAGE_SENTENCES:
            yield passage
            passage = []
    yield passage


def _clean_paragraphs(text: str) -> list[str]:
    cleaned: list[str] = []
    for start, end, is_list_item in paragraphs(text):
        paragraph = clean(text[start:end])
        # Double spacing, or a page break, puts a blank line inside a sentence.
        may_continue = cleaned and not (is_list_item or _has_final_stop(cleaned[-1]))
        if may_continue and paragraph[:1].islower():
            cleaned[-1] += f" {paragraph}"
        elif paragraph:
            cleaned.append(paragraph)
    return cleaned


def _is_heading(paragraph: str) -> bool:
    if len(paragraph) > 100:
        return paragraph.isupper() and bool(_HEADING.match(paragraph))  # a table of contents
    has_a_stop = re.search(r"""[.!?:"]|'$""", paragraph)
    return not has_a_stop or paragraph.isupper() or bool(_HEADING.match(paragraph))


def _mark_speech(paragraph: str) -> Iterator[tuple[str, bool]]:
    """A paragraph's sentences, each with whether it holds speech."""
    quoted = bytearray(len(paragraph))
    for match in _SPEECH.finditer(paragraph):
        quoted[match.start() : match.end()] = b"\1" * len(match[0])
    for start, end in split_sentences(paragraph):
        follows_speech = start > 1 and quoted[start - 2]
        is_speech = any(quoted[start:end]) or (
            follows_speech and _SPEECH_TAG.match(paragraph, start)
        )
        # After a verse that was taken out comes the rest of its sentence: "she sang."
        yield paragraph[start:end], bool(is_speech) or paragraph.startswith(GAP, start)
