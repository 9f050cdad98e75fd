"""Tell the story of a Project Gutenberg book from its credits, notes and advertisements."""

import re
from collections.abc import Iterator

from thenwhat.text import BLANK_LINES

_LINES = re.IGNORECASE | re.MULTILINE
# Either marker may run over several lines.
START = re.compile(
    r"^\*{3} ?START OF TH(?:E|IS) PROJECT GUTENBERG[^*]{0,400}\*+|^\*END[* ]THE SMALL PRINT.*",
    _LINES,
)
END = re.compile(
    r"^[^\w\n]*END (?:OF )?(?:TH(?:E|IS) )?PROJECT GUTENBERG|^\*+PROJECT GUTENBERG ETEXT", _LINES
)
_THE_END = re.compile(r"^[ \t_*]*(?:THE END|The End|FINIS)[._* \t]*$", re.MULTILINE)
_CHAPTER_NUMBER = re.compile(r"^ *(?:(?i:chapter) [\w-]+|[IVXLC]+)\.?\s*\Z", re.MULTILINE)
_EDITORIAL_NOTE = re.compile(
    r"\[(?:Illustration|Footnote|Sidenote|Transcriber|Picture)(?:[^][]|\[[^][]*\]){0,3000}\]"
    r"|\[\d{1,3}\]|\{\d{1,3}\}|\[\*\]",
    re.IGNORECASE,
)
# Wording that no narrator uses.
_FORMULA = re.compile(
    r"distributed proofread|\A\W*(?:\w+ )?transcriber\W?s?\W? (?:note|comment|change|amendment)"
    r"|\A\W*(?:this )?e-?(?:text|book) (?:was )?(?:prepared|produced|created|transcribed|scanned)"
    r"|\A\W*copyright\W+(?:c\W+)?(?:\d{4}|by\b)|\A\W*text enclosed by|\A\[.*\]\Z"
    r"|project gutenberg(?:\Ws)? "
    r"(?:e-?text|e-?book|also has|offers|edit|presentation|collection of)"
    r"|\b(?:8vo|4to|1[268]mo)[.,]|copyright on this publication|frontispiece_\Z"
    r"|\bprice\b.{0,30}post-?paid|post-?paid,? (?:up)?on receipt"
)
_CREDIT = re.compile(r"\W*Produced by (?:[A-Z]|an? (?i:anonymous|volunteer))")
# Words that boilerplate has, but a story may have too.
_BOILERPLATE_TERM = re.compile(
    r"project gutenberg|transcriber|\be-?(?:text|book)s?\b|https?://|\A\W*produced by"
    r"|all rights reserved|\bcopyright\b|frontispiece|typographical|\btypos\b|hyphenat"
)
_ADVERTISEMENT_TERM = re.compile(
    r"\b(?:12|16|18) ?mo\b|\b(?:8vo|4to)\b|post-?paid|per volume|cloth[ -]bound"
    r"|\bcloth, (?:illus|price|\d|\$)"
)
# Any match of the patterns above holds one of these, which are far faster to search for.
_KEYWORDS = (
    *("gutenberg", "proofread", "transcriber", "text", "ebook", "e-book", "://", "produced"),
    *("reserved", "copyright", "frontispiece", "typo", "hyphenat", "[", "cloth", "paid"),
    *("volume", "12", "16", "18", "8vo", "4to"),
)
# How an editor or a publisher speaks of the book in hand.
_EDITORIAL_VOICE = re.compile(
    r"\b(?:ha(?:ve|s) been|are|is|were) (?:\w+ly )?"
    r"(?:corrected|retained|preserved|standardi[sz]ed|normali[sz]ed|left (?:as|intact|un))"
    r"|\bha(?:ve|s) been (?:moved|added|changed)|\A\W*(?:obvious|varied|inconsistent|silently) "
    r"|\bcopyright(?:ed)? (?:series|stories|titles|page)"
    r"|\bth(?:is|e original) (?:e-?text|e-?book|file|text|edition|transcription)\b|\bpage \d"
    r"|\boriginal (?:page|spelling)|\bare available\b"
)
_TRADE_TERM = re.compile(r"\bprice\b|\$\d|\d+ ?(?:cents|c\b|¢|_?s\b)|\billustrat|\bcloth\b|edition")
_CHARACTER = re.compile(r"\b(?:he|she|him|her|his)\b")
_LOWER_CASE_WORDS = re.compile(r"\b[a-z]+,? [a-z]+\b")
_FINAL_STOP = re.compile(r"[.!?:]\W*\Z")
_BACK_MATTER_START = 0.85


def story_paragraphs(text: str) -> Iterator[str | None]:
    """The paragraphs that follow a START line, with None for each that is not the story's."""
    text = END.split(text, maxsplit=1)[0]
    # Publishers' advertisements follow the story's last words.
    last_pages = int(len(text) * _BACK_MATTER_START)
    ending = _ending(text, last_pages)
    text = text[:ending]
    margin = _usual_indent(text)
    text = _EDITORIAL_NOTE.sub("", text)
    offset = 0
    for paragraph in BLANK_LINES.split(text):
        offset += len(paragraph) + 2
        if not _is_boilerplate(paragraph):
            yield None if _is_indented_block(paragraph, margin) else paragraph
            continue
        yield None
        if ending is None and offset > last_pages and _ADVERTISEMENT_TERM.search(paragraph.lower()):
            return


def _ending(text: str, start: int) -> int | None:
    """Where the last "THE END" is, unless that is the title of a chapter."""
    offsets = [match.start() for match in _THE_END.finditer(text, start)]
    if offsets and not _CHAPTER_NUMBER.search(text, max(0, offsets[-1] - 100), offsets[-1]):
        return offsets[-1]
    return None


def _is_boilerplate(paragraph: str) -> bool:
    """One term is not enough: the rest of the paragraph must be unlike narration too."""
    lowered = paragraph.lower()
    if not any(keyword in lowered for keyword in _KEYWORDS):
        return False
    line = " ".join(paragraph.split())
    lowered = line.lower()
    if _FORMULA.search(lowered) or _CREDIT.match(line):
        return True
    terms = {*_BOILERPLATE_TERM.findall(lowered), *_ADVERTISEMENT_TERM.findall(lowered)}
    if not terms:
        return False
    if not _LOWER_CASE_WORDS.search(line):
        return True
    if _CHARACTER.search(line):
        return False
    return (
        not _FINAL_STOP.search(line[-20:])
        or bool(_EDITORIAL_VOICE.search(lowered))
        or len(terms | set(_TRADE_TERM.findall(lowered))) > 2
    )


def _indents(text: str) -> list[int]:
    return [len(line) - len(line.lstrip()) for line in text.split("\n") if line.strip()]


def _usual_indent(text: str) -> int:
    indents = sorted(_indents(text))
    return indents[len(indents) // 4] if indents else 0


def _is_indented_block(paragraph: str, margin: int) -> bool:
    """Whether every line is indented, as in verse, letters and tables."""
    indents = _indents(paragraph)
    return len(indents) > 1 and min(indents) > margin
