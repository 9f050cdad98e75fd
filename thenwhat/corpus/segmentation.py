"""Where paragraphs end, whether a text is hard-wrapped or has one on each line."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import NamedTuple

from thenwhat.corpus.document import Document, joined
from thenwhat.corpus.readers.text import GAP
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


# MERGED Cut a book into passages of plain narration, where text order stands for time order.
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
    joined: list[str] = []
    for start, end, is_listed in paragraphs(text):
        paragraph = clean(text[start:end])
        # Double spacing, or a page break, puts a blank line inside a sentence.
        may_go_on = joined and not (is_listed or is_finished(joined[-1]))
        if may_go_on and paragraph[:1].islower():
            joined[-1] += f" {paragraph}"
        elif paragraph:
            joined.append(paragraph)
    return joined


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
