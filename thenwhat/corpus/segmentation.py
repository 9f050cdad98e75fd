"""Segment a document into sentences and passages.

A book is cut into passages of plain narration, since only there does text order stand for time
order.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from thenwhat.corpus.document import Document, join_sentences
from thenwhat.corpus.lists import Paragraph, with_list_items
from thenwhat.corpus.readers.text import GAP
from thenwhat.sentences import split_sentences
from thenwhat.sentences.layout import LOG_ENTRY, paragraphs
from thenwhat.sentences.punctuation import split_paragraph
from thenwhat.text import Offsets, clean

# Short paragraphs are joined until a passage has this many sentences.
_MIN_PASSAGE_SENTENCES = 5
_MAX_LIST_SENTENCES = 1000  # a shorter list stays in one passage
_HEADING = re.compile(r"(?i:chapter|book|part) (?:\d+|[IVXLC]+|[A-Z][A-Za-z-]+)(?:$|[.:]| ?--)")
_STOP = re.compile(r"""[.!?:"]|'$""")
# It starts with a character class, which `re` scans for quickly, and then looks back at the mark.
_SPEECH = re.compile(
    r"""["«'] (?:
        (?<=") (?<!\d") [^"]*+ "? | (?<=«) [^»]*+ »?
      | (?<=') (?:
            (?<![\w.,!?]') (?!(?i:em|tis|twas|till?|n)\b)
            '?[A-Za-z].{0,3000}?(?:[.,!?;:-]'(?!\w)|'[;,])
          | (?:(?<=^')|(?<=[,:.!?]\ ')) (?!Tis|Twas)'?[A-Z].*  # goes on in the next paragraph
          | (?<=[a-z][.,!?]') (?!\w)  # or began in the last
        )
    )""",
    re.VERBOSE,
)
_DASHED_SPEECH = re.compile(r"(?:--|[-–―]) ?[A-Z]")


class Passage(NamedTuple):
    text: str
    sentences: tuple[Offsets, ...]


def passages(document: Document, cut: bool, drops: Counter[str]) -> Iterator[Passage]:
    """A document's passages: runs of narration if `cut`, or else all of it as one.

    What is left out is counted in `drops`, by reason.
    """
    for sentences in _narration(document, drops) if cut else [_all_sentences(document)]:
        if len(sentences) > 1:
            yield Passage(*join_sentences(sentences))
        elif sentences:
            drops["lone sentence"] += 1


def sentences_of(document: Document) -> list[Offsets]:
    """The offsets of all a document's sentences, dialogue and headings included."""
    return list(document.sentences or split_sentences(document.text))


def _all_sentences(document: Document) -> list[str]:
    return [clean(document.text[start:end]) for start, end in sentences_of(document)]


def _narration(document: Document, drops: Counter[str]) -> Iterator[list[str]]:
    passage: list[str] = []
    in_list = False
    for paragraph, is_item in _paragraphs(document):
        in_list = in_list and is_item and len(passage) < _MAX_LIST_SENTENCES
        if len(passage) >= _MIN_PASSAGE_SENTENCES and not in_list:
            yield passage
            passage = []
        if in_list := is_item:
            passage += (paragraph[start:end] for start, end in split_paragraph(paragraph))
        elif _is_heading(paragraph):
            drops["heading or boilerplate"] += 1
            yield passage
            passage = []
        else:
            for sentence, is_speech in _mark_speech(paragraph):
                if is_speech:
                    drops["sentence of dialogue"] += 1
                    yield passage
                    passage = []
                else:
                    passage.append(sentence)
    yield passage


def _paragraphs(document: Document) -> Iterable[Paragraph]:
    if not document.is_gutenberg:
        return with_list_items(document.text)
    # What looks like a list here is a table of contents, verse or a footnote.
    cleaned = (clean(document.text[start:end]) for start, end in paragraphs(document.text))
    return map(Paragraph, filter(None, cleaned))


def _is_heading(paragraph: str) -> bool:
    if len(paragraph) > 100:
        return paragraph.isupper() and bool(_HEADING.match(paragraph))  # a table of contents
    is_heading = not _STOP.search(paragraph) or paragraph.isupper() or _HEADING.match(paragraph)
    return bool(is_heading) and not LOG_ENTRY.match(paragraph)


def _mark_speech(paragraph: str) -> Iterator[tuple[str, bool]]:
    """A paragraph's sentences, each with whether it holds speech."""
    is_dashed = _DASHED_SPEECH.match(paragraph)
    speeches = _SPEECH.finditer(paragraph)
    speech_start, speech_end = 0, len(paragraph) if is_dashed else 0
    for start, end in split_paragraph(paragraph):
        while speech_end <= start and (speech := next(speeches, None)):
            speech_start, speech_end = speech.span()
        is_quoted = speech_start < end and start < speech_end
        # After a verse that was taken out comes the rest of its sentence: "she sang."
        is_speech = is_quoted or paragraph.startswith(GAP, start)
        yield paragraph[start:end], is_speech
