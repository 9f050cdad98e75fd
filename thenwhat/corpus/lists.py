"""Tell the items of a list from the headings and dashed speech that they look like."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from thenwhat.sentences.layout import paragraphs
from thenwhat.text import clean

# These patterns are for cleaned text, in which an em dash is "--".
_BULLET = re.compile(r"(?:(?:[-*+·] |[•◦▪▫■●○‣⁃→✓✔☐☑] ?)(?:\[[ xX]\] )?|\[[ xX]\] )(?!\* )(?=.*\w)")
_NUMBER = re.compile(r"(?:\d{1,3}(?:\.\d\d?)*[.)]+|\(\w\w?\)|[A-Z]\)|(?:[a-z]|[ivx]{2,4})[.)]) ")
_DASH = re.compile(r"(?:--|[-–―]) ?(?=[^\W\d])")
_SPEECH_SIGN = re.compile(r"\?\Z|[,?!] (?:\w+ )?(?:said|asked|replied|answered|cried|shouted)\b")
_FINAL_STOP = re.compile(r"""(?:[.!?:,;]|--)["')]*\Z""")
_LOWER_CASE_WORD = re.compile(r"(?<!\S)(?!(?:an?d?|the|of|in|on|at|to|by|for|with)\b)[a-z]")
_CONTENTS = re.compile(r"(?:table of )?contents\W*", re.IGNORECASE)
_MIN_MARKED_ITEMS, _MIN_UNMARKED_ITEMS = 2, 3


class Paragraph(NamedTuple):
    text: str  # cleaned, and without its marker if it is an item
    is_item: bool = False


class _Candidate(NamedTuple):
    """A paragraph, and the sign that it may be an item."""

    text: str
    sign: Literal["bullet", "marker", "no stop"] | None = None
    marker_length: int = 0
    block: int | None = None  # of a line with no marker: its run of lines between blank ones


def with_list_items(text: str) -> Iterator[Paragraph]:
    """A text's paragraphs, with the items of its lists marked."""
    previous = ""
    for _, group in groupby(_candidates(text), key=lambda c: (c.sign is None, c.block)):
        run = list(group)
        is_contents = any(map(_CONTENTS.fullmatch, (previous, run[0].text)))
        is_list = _is_list(run) and not is_contents
        for candidate in run:
            yield Paragraph(candidate.text[candidate.marker_length if is_list else 0 :], is_list)
        previous = run[-1].text


def _candidates(text: str) -> Iterator[_Candidate]:
    previous_end = block = 0
    for start, end in paragraphs(text):
        # What lies between two paragraphs is blank lines, and the number or bullet of the second.
        between, previous_end = text[previous_end:start], end
        block += "\n" in between or "\r" in between
        if not (paragraph := clean(text[start:end])):
            continue
        if between.strip():
            yield _Candidate(paragraph, "bullet" if "•" in between else "marker")
        else:
            yield _classified(paragraph, block)


def _classified(paragraph: str, block: int) -> _Candidate:
    has_stop = _FINAL_STOP.search(paragraph[-10:])
    if bullet := _BULLET.match(paragraph):
        is_speech = paragraph.startswith("-") and _SPEECH_SIGN.search(paragraph)
        return _Candidate(paragraph) if is_speech else _Candidate(paragraph, "bullet", bullet.end())
    if marker := _NUMBER.match(paragraph) or (not has_stop and _DASH.match(paragraph)):
        return _Candidate(paragraph, "marker", marker.end())
    return _Candidate(paragraph) if has_stop else _Candidate(paragraph, "no stop", block=block)


def _is_list(run: list[_Candidate]) -> bool:
    """A lone number may be a heading's, and lines in title case are a title page."""
    if run[0].sign is None:
        return False
    if run[0].sign == "no stop":
        in_sentence_case = sum(bool(_LOWER_CASE_WORD.search(line.text)) for line in run)
        return len(run) >= _MIN_UNMARKED_ITEMS and 2 * in_sentence_case >= len(run)
    return len(run) >= _MIN_MARKED_ITEMS or run[0].sign == "bullet"
