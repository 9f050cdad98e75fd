"""Cut a book into passages of plain narration, where text order stands for time order."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from thenwhat.corpus import layout
from thenwhat.corpus.books import GAP
from thenwhat.corpus.document import Document, joined
from thenwhat.text import Offsets, clean, split_sentences

# Short paragraphs are joined until a passage has this many sentences.
_ENOUGH_SENTENCES = 5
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


class Passage(NamedTuple):
    text: str
    sentences: tuple[Offsets, ...]


def passages(document: Document, cut: bool, drops: Counter[str]) -> Iterator[Passage]:
    """A document's passages, which are its narration if `cut`. Counts what it leaves out."""
    for sentences in _narration(document.text, drops) if cut else [_all_sentences(document)]:
        if len(sentences) > 1:
            yield Passage(*joined(sentences))
        elif sentences:
            drops["lone sentence"] += 1


def _all_sentences(document: Document) -> list[str]:
    if document.sentences:
        return [clean(document.text[start:end]) for start, end in document.sentences]
    # Cleaned first, so that typography cannot move the end of a sentence.
    paragraphs = _paragraphs(document.text)
    return [one[start:end] for one in paragraphs for start, end in split_sentences(one)]


def _narration(text: str, drops: Counter[str]) -> Iterator[list[str]]:
    run: list[str] = []
    for paragraph in _paragraphs(text):
        if _is_heading(paragraph):
            drops["heading or boilerplate"] += 1
            yield run
            run = []
            continue
        for sentence, spoken in _mark_speech(paragraph):
            if spoken:
                drops["sentence of dialogue"] += 1
                yield run
                run = []
            else:
                run.append(sentence)
        if len(run) >= _ENOUGH_SENTENCES:
            yield run
            run = []
    yield run


def _paragraphs(text: str) -> list[str]:
    paragraphs: list[str] = []
    for start, end, is_listed in layout.paragraphs(text):
        paragraph = clean(text[start:end])
        # Double spacing, or a page break, puts a blank line inside a sentence.
        may_go_on = paragraphs and not (is_listed or layout.is_finished(paragraphs[-1]))
        if may_go_on and paragraph[:1].islower():
            paragraphs[-1] += f" {paragraph}"
        elif paragraph:
            paragraphs.append(paragraph)
    return paragraphs


def _is_heading(paragraph: str) -> bool:
    if len(paragraph) > 100:
        return paragraph.isupper() and bool(_HEADING.match(paragraph))  # a table of contents
    has_a_stop = re.search(r"""[.!?:"]|'$""", paragraph)
    return not has_a_stop or paragraph.isupper() or bool(_HEADING.match(paragraph))


def _mark_speech(paragraph: str) -> Iterator[tuple[str, bool]]:
    quoted = bytearray(len(paragraph))
    for match in _SPEECH.finditer(paragraph):
        quoted[match.start() : match.end()] = b"\1" * len(match[0])
    for start, end in split_sentences(paragraph):
        follows_speech = start > 1 and quoted[start - 2]
        spoken = any(quoted[start:end]) or (follows_speech and _SPEECH_TAG.match(paragraph, start))
        # After a verse that was taken out comes the rest of its sentence: "she sang."
        yield paragraph[start:end], bool(spoken) or paragraph.startswith(GAP, start)
