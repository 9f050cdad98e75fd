"""Decide which events a time expression dates."""

import re
from typing import NamedTuple

from thenwhat.srl.morphology import word_set
from thenwhat.text import Offsets
from thenwhat.timelines.layout import Layout, line_end
from thenwhat.timelines.structure import Structure, is_past_perfect, is_to_come
from thenwhat.timelines.times.expressions import combined, modifies_a_noun
from thenwhat.timelines.times.readers import TimeExpression
from thenwhat.types import Argument

_CLAUSE_START = re.compile(r"(?:[,;:]|\b(?:and|but|that))\s*\Z")
_LIGHT_VERBS = word_set(
    """make take give hold have win lose sign launch begin start suffer undergo pass fail file reach
    complete finish attend"""
)
_PHASE_VERBS = word_set("begin start stop finish go come manage continue teach learn")
_UP_TO_THE_NOUN = re.compile(
    r"(?:['’]s)?(?:[\s-]+(?!(?:and|of|in|to|that|the|an?|s?he|they|it)\b)[\w-]+){0,2}\s+"
)


class Mention(NamedTuple):
    """A time that the text states, with the events that it dates."""

    expression: TimeExpression
    events: list[int]
    cues: tuple[Offsets, ...]
    is_heading: bool = False


def attach_times(structure: Structure, layout: Layout) -> list[Mention]:
    """The mentions in the order of the text. Two that date one event in parts are joined."""
    mentions: list[Mention] = []
    for expression in layout.expressions:
        cue = expression.start, expression.end
        if expression in layout.headings:
            mentions.append(Mention(expression, _headed(structure, expression), (cue,), True))
            continue
        # In fiction, a speaker's "yesterday" is not the narrator's.
        if not layout.is_news and structure.is_quoted(expression.start):
            continue
        events = _dated_by(structure, expression)
        last = mentions[-1] if mentions else None
        is_continued = last and not last.is_heading and events and last.events == events
        if last and is_continued and (both := combined(last.expression, expression)):
            mentions[-1] = Mention(both, events, (*last.cues, cue))
        else:
            mentions.append(Mention(expression, events, (cue,)))
    return mentions


def _headed(structure: Structure, heading: TimeExpression) -> list[int]:
    end = line_end(structure.text, heading.end)
    sentences = range(structure.sentence_at(heading.end), structure.sentence_at(end) + 1)
    return [
        i
        for sentence in sentences
        for i in structure.in_sentence(sentence)
        if heading.end <= (event := structure.events[i]).start < end
        and i not in structure.parent
        and not (is_past_perfect(event) or is_to_come(event))
    ]


def _dated_by(structure: Structure, expression: TimeExpression) -> list[int]:
    events, last = structure.events, expression.end - 1
    sentence = structure.sentence_at(last)
    members = [
        i
        for i in structure.in_sentence(sentence)
        if not expression.start <= events[i].start <= last
    ]
    if modifies_a_noun(structure.text, expression):
        nouns = [i for i in members if events[i].pos == "noun" and events[i].start > last]
        return [
            i
            for i in nouns[:1]
            if _UP_TO_THE_NOUN.fullmatch(structure.text, expression.end, events[i].start)
        ]
    if not members:  # "It was 1984."
        following = filter(structure.is_main, structure.in_sentence(sentence + 1))
        return list(following)[:1] if expression.year is not None else []
    arguments = [a for i in members for a in events[i].arguments if a.start <= last < a.end]
    if arguments:
        return _by_argument(
            structure, members, min(arguments, key=lambda a: a.end - a.start), expression
        )
    return _by_position(structure, members, expression)


def _by_argument(
    structure: Structure, members: list[int], argument: Argument, expression: TimeExpression
) -> list[int]:
    """The events that a time dates, given the smallest argument that holds it."""
    events = structure.events
    inside = [i for i in members if argument.start <= events[i].start < argument.end]
    if earlier := [i for i in inside if events[i].start < expression.start]:
        return [_nearest(structure, earlier, expression)]
    if argument.role != "ARGM-TMP":
        if clause := [i for i in inside if events[i].tense]:
            return clause[:1]
        is_at_an_edge = expression.start <= argument.start or argument.end <= expression.end + 1
        if expression.bound != "in" or not (is_at_an_edge or argument.role.startswith("ARGM")):
            return []  # "down from 1990"
    holders = [
        i
        for i in members
        if any((a.start, a.end) == (argument.start, argument.end) for a in events[i].arguments)
    ]
    if light_verbs := [a for a in events[holders[0]].arguments if a.role == "ARGM-LVB"]:
        return [*structure.within((light_verbs[0].start, light_verbs[0].end)), *holders]
    # In "won the race in May" or "began to rain at dawn", the time dates the first verb as well.
    verb = structure.parent.get(holders[0], holders[0])
    is_object = events[holders[0]].pos == "noun" and verb < holders[0]
    is_dated_too = (is_object and events[verb].lemma in _LIGHT_VERBS) or (
        verb < holders[0]
        and events[verb].lemma in _PHASE_VERBS
        and events[holders[0]].tense is None
    )
    return [verb, *holders] if is_dated_too else holders


def _by_position(structure: Structure, members: list[int], expression: TimeExpression) -> list[int]:
    """The event that a time dates, if the tagger put it in no argument."""
    events, start = structure.events, expression.start
    earlier = [i for i in members if events[i].start < start]
    later = [i for i in members if events[i].start > start and events[i].pos != "noun"]
    opens_clause = _CLAUSE_START.search(structure.text[max(start - 8, 0) : start])
    if earlier and not (later and (opens_clause or events[later[0]].start == expression.end + 1)):
        return [_nearest(structure, earlier, expression)]
    return ([i for i in later if structure.parent.get(i) not in later] or members)[:1]


def _nearest(structure: Structure, earlier: list[int], expression: TimeExpression) -> int:
    """The last verb before a time, or a noun that stands right before it."""
    verbs = [i for i in earlier if structure.events[i].pos != "noun"]
    is_adjacent = expression.start - structure.events[earlier[-1]].end <= 1
    return verbs[-1] if verbs and not is_adjacent else earlier[-1]
