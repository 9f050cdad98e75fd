"""Read how a document is laid out: its dateline, the times that head its lines, and its genre."""

import re
from dataclasses import dataclass
from itertools import islice

from thenwhat.text import NEWS_AGENCY
from thenwhat.timelines.structure import Structure
from thenwhat.timelines.times.expressions import find_times
from thenwhat.timelines.times.readers import TimeExpression
from thenwhat.timelines.times.senses import starts_line

_HEADER_CHARACTERS = 600
_MAX_TITLE_CHARACTERS = 40
_MAX_BRIEF_SENTENCES = 8
_MAX_ANECDOTE_SENTENCES = 40
_MAX_ARTICLE_SENTENCES = 150
_SEPARATOR = re.compile(r"[^\S\n]*(?:[:|\])–—_\t]|-+\s|\(\w+\)|[*#.]*[^\S\n]*(?:\n|\Z))")
_LINE_END = re.compile(r"[)\]]?[ \t]*\r?\n")
_PREPOSITION = re.compile(
    r"(?i)(?:in|on|at|by|during|over|since|from|until|before|after|around|early|late)\b"
)
_DATELINE_LABEL = re.compile(
    r"(?i:.*\b(?:published|posted|updated|date|dated|sent|written)(?: on)?:?\s*)|[^a-z]*"
    r"|(?:[A-Z][\w.'-]*,?\s+|\(\w+\)\s*|[-–—|·]\s*|(?i:by)\s)+"
)
_AGENCY = re.compile(
    NEWS_AGENCY
    + r"|\A\s*(?!CHAPTER|BOOK|PART|NOTE|TODO|INFO|WARN|ERROR)"
    + r"[A-Z]{4,}(?:[ ,][\w ,.]{0,30})?\s[-–—_]"
)
_FIRST_PERSON = re.compile(r"\b(?:I|[Ww]e|[Mm]y|me)\b")
_PERSONAL = re.compile(r"(?i)(?:s?he|they|I|we|you|his|her|my|our)\b")
# A brief news item has no room to introduce a source and then use the bare name.
_CHARACTER = re.compile(rf"{_PERSONAL.pattern}|(?-i:(?!Police)[A-Z][a-z]*[a-rt-z])\Z")


@dataclass(frozen=True)
class Layout:
    expressions: list[TimeExpression]  # all but the dateline, in the order of the text
    headings: frozenset[TimeExpression]  # those that head a line or a section
    dateline: TimeExpression | None
    is_news: bool  # it tells the latest first, and its "said" is near the time of writing
    is_log: bool  # times head its lines or sections, as in a diary too
    is_long_story: bool  # its "now" moves with the story
    lead: int  # the first sentence after the headline and the dateline


def read_layout(structure: Structure, has_date: bool) -> Layout:
    text = structure.text
    expressions = find_times(text)
    headings = {e for e in expressions if _is_heading(text, e) or _ends_title(structure, e)}
    dateline = next((e for e in expressions[:3] if _is_dateline(structure, e)), None)
    if any(e is not dateline and e.day is not None for e in headings):
        dateline = None  # the first entry of a log or a diary
    expressions = [e for e in expressions if e is not dateline]
    headings.discard(dateline)
    is_dated = has_date or dateline is not None
    is_news = len(headings) < 2 and _is_news(structure, expressions, is_dated, dateline is not None)
    sentences = len(structure.sentences)
    is_log = len(headings) > sentences / 100
    is_long = sentences > (_MAX_ARTICLE_SENTENCES if is_dated else _MAX_ANECDOTE_SENTENCES)
    is_long_story = is_long and not (is_news or is_log)
    return Layout(
        expressions, frozenset(headings), dateline, is_news, is_log, is_long_story, _lead(structure)
    )


def _lead(structure: Structure) -> int:
    """The first sentence that has an event and a full stop, which a headline lacks."""
    for sentence in islice(structure.by_sentence, 3):
        start, end = structure.sentences[sentence]
        if structure.text[start:end].rstrip("\"”')").endswith("."):
            return sentence
    return 0


def line_end(text: str, offset: int) -> int:
    end = text.find("\n", offset)
    return len(text) if end < 0 else end


def _is_heading(text: str, expression: TimeExpression) -> bool:
    if not starts_line(text, expression.start):
        return False
    if _SEPARATOR.match(text, expression.end):
        # A hard-wrapped sentence can have a line that is only "on Monday."
        before = text[max(expression.start - 4, 0) : expression.start]
        return not (text[expression.start].islower() and re.search(r"[a-z,]\s*\n\Z", before))
    is_stamp = expression.clock or (expression.day is not None and text[expression.start].isdigit())
    return bool(is_stamp) and not _PREPOSITION.match(text, expression.start)


def _ends_title(structure: Structure, expression: TimeExpression) -> bool:
    """As the date does in a changelog's "2.1.0 (2023-05-02)"."""
    if expression.day is None or not _LINE_END.match(structure.text, expression.end):
        return False
    sentence = structure.sentence_at(expression.start)
    is_short = expression.start - structure.sentences[sentence][0] < _MAX_TITLE_CHARACTERS
    return is_short and all(
        structure.events[i].pos == "noun" for i in structure.in_sentence(sentence)
    )


def _is_dateline(structure: Structure, expression: TimeExpression) -> bool:
    if expression.day is None or expression.month is None or expression.end > _HEADER_CHARACTERS:
        return False
    text = structure.text
    before = text[text.rfind("\n", 0, expression.start) + 1 : expression.start]
    is_label = len(before) <= 2 * _MAX_TITLE_CHARACTERS and _DATELINE_LABEL.fullmatch(before)
    if not (is_label and _SEPARATOR.match(text, expression.end)):
        return False
    # "May 9: the customer cancelled" dates its own line, and "OSLO, May 9 -" the whole text.
    is_alone = not structure.within((expression.end, line_end(text, expression.end)))
    is_labelled = any(map(str.isalpha, before))
    return is_labelled or is_alone or not re.search(r"\n\W*\d", text)


def _is_news(
    structure: Structure, expressions: list[TimeExpression], is_dated: bool, has_dateline: bool
) -> bool:
    """News says early when it happened, cites its sources, and has no narrator."""
    text, sentences = structure.text, len(structure.sentences)
    if _AGENCY.search(text, 0, _HEADER_CHARACTERS):
        return True
    is_short = sentences <= _MAX_BRIEF_SENTENCES
    reports = _reports_by_sources(structure, _CHARACTER if is_short else _PERSONAL)
    sources = len(reports) + text.lower().count("according to")
    narrator = sum(not structure.is_quoted(match.start()) for match in _FIRST_PERSON.finditer(text))
    if narrator > max(sentences / 5, 2 * sources):
        return False
    is_recent = any(
        (e.counts_from_now or e.weekday is not None) and not structure.is_quoted(e.start)
        for e in expressions
        if structure.sentence_at(e.start) <= _lead(structure) + (0 if is_short else 4)
    )
    has_speech = any(map(structure.is_report, range(len(structure.events))))
    if has_dateline and sentences <= _MAX_ARTICLE_SENTENCES and (is_recent or has_speech):
        return True
    if (is_dated or is_recent) and sentences <= _MAX_ARTICLE_SENTENCES:
        return sources > sentences / 40
    if any(_ends_sentence(structure, i) for i in reports if structure.events[i].sentence == 0):
        return True  # "..., police said."
    opens_with_a_source = any(structure.events[i].sentence == 0 for i in reports)
    return sources >= max(2, sentences / 15) and (opens_with_a_source or not is_short)


def _ends_sentence(structure: Structure, i: int) -> bool:
    event = structure.events[i]
    return structure.sentences[event.sentence][1] - event.end <= 1


def _reports_by_sources(structure: Structure, no_source: re.Pattern[str]) -> set[int]:
    """Fiction quotes "she" and "her mother", and news more often reports "the police"."""
    indirect = {
        structure.parent[i]
        for i, event in enumerate(structure.events)
        if structure.is_reported(i) and not structure.is_quoted(event.start)
    }
    return {
        i
        for i in indirect
        for argument in structure.events[i].arguments
        if argument.role == "ARG0" and not no_source.match(argument.text)
    }
