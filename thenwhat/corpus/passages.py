"""Cut a book into passages of plain narration, where text order stands for time order."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from thenwhat.corpus.document import Document
from thenwhat.text import Offsets, clean, split_sentences

# Short paragraphs are joined until a passage has this many sentences.
_ENOUGH_SENTENCES = 5
_WIDEST_WRAPPED_LINE = 200
_BLANK_LINE = re.compile(r"\n\s*\n")
_HEADING = re.compile(r"(?i:chapter|book|part) (?:\d+|[IVXLC]+|[A-Z][A-Za-z-]+)(?:$|[.:]| ?--)")
_SPEECH = re.compile(
    r"""(?<!\d)"[^"]*(?:"|$) | «[^»]*(?:»|$)
      | (?<![\w.,!?])'(?!(?i:em|tis|twas|till?|n)\b)[A-Za-z].{0,3000}?[.,!?;:-]'(?!\w)
      | ^'[A-Z].*""",
    re.VERBOSE,
)
# After `"Run!"` the splitter takes "Tom cried." for a sentence of its own.
_SPEECH_TAG = re.compile(
    r"(?:\S+ ){1,3}(?:said|asked|cried|called|shouted|replied|answered|exclaimed|whispered)\b"
)


class Passage(NamedTuple):
    text: str
    sentences: list[Offsets]


def passages(document: Document, cut: bool, drops: Counter[str]) -> Iterator[Passage]:
    """A document's passages, which are its narration if `cut`. Counts what it leaves out."""
    for sentences in _narration(document.text, drops) if cut else [_all_sentences(document)]:
        if len(sentences) > 1:
            ends = accumulate(len(sentence) + 1 for sentence in sentences)
            offsets = [(end - 1 - len(s), end - 1) for s, end in zip(sentences, ends, strict=True)]
            yield Passage(" ".join(sentences), offsets)
        elif sentences:
            drops["lone sentence"] += 1


def _all_sentences(document: Document) -> list[str]:
    offsets = document.sentences or split_sentences(document.text)
    return [clean(document.text[start:end]) for start, end in offsets]


def _narration(text: str, drops: Counter[str]) -> Iterator[list[str]]:
    run: list[str] = []
    for paragraph in _paragraphs(text):
        if _is_heading(paragraph):
            drops["heading"] += 1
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


def _paragraphs(text: str) -> Iterator[str]:
    for block in _BLANK_LINE.split(text):
        lines = block.splitlines()
        wrapped = all(len(line) <= _WIDEST_WRAPPED_LINE for line in lines)
        yield from filter(None, map(clean, [block] if wrapped else lines))


def _is_heading(paragraph: str) -> bool:
    if len(paragraph) > 100:
        return False
    has_a_stop = re.search(r"""[.!?:"]|'$""", paragraph)
    return not has_a_stop or paragraph.isupper() or bool(_HEADING.match(paragraph))


def _mark_speech(paragraph: str) -> Iterator[tuple[str, bool]]:
    quoted = bytearray(len(paragraph))
    for match in _SPEECH.finditer(paragraph):
        quoted[match.start() : match.end()] = b"\1" * len(match[0])
    for start, end in split_sentences(paragraph):
        follows_speech = start > 1 and quoted[start - 2]
        spoken = any(quoted[start:end]) or (follows_speech and _SPEECH_TAG.match(paragraph, start))
        yield paragraph[start:end], bool(spoken)
