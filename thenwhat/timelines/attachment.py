"""Decide which events a time expression dates."""

import re
from typing import NamedTuple

from thenwhat.text import Offsets
from thenwhat.timelines.expressions import combined
from thenwhat.timelines.layout import Layout, line_end
from thenwhat.timelines.structure import Structure, is_past_perfect, is_to_come
from thenwhat.timelines.time_readers import TimeExpression

_MODIFIER = re.compile(r"(?i)(?:\b(?:the|an?|his|her|its|their|our|my)|['’]s)\s+\Z")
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
    text, events, last = structure.text, structure.events, expression.end - 1
    members = structure.in_sentence(structure.sentence_at(last))
    members = [i for i in members if not expression.start <= events[i].start < expression.end]
    if _modifies_a_noun(text, expression):
        nouns = (i for i in members if events[i].pos == "noun" and events[i].start > last)
        return [
            i for i in nouns if _UP_TO_THE_NOUN.fullmatch(text, expression.end, events[i].start)
        ][:1]
    holding = [(a, i) for i in members for a in events[i].arguments if a.start <= last < a.end]
    earlier = [i for i in members if events[i].start < expression.start]
    if holding:
        argument = min((a for a, _ in holding), key=lambda a: a.end - a.start)
        holders = [i for a, i in holding if (a.start, a.end) == (argument.start, argument.end)]
        inside = structure.within((argument.start, argument.end))
        if before := [i for i in inside if i in earlier]:
            return [_nearest(structure, before, expression)]
        if argument.role != "ARGM-TMP" and (
            clause := [i for i in inside if i in members and events[i].tense]
        ):
            return clause[:1]
        is_own = (
            argument.role.startswith("ARGM")
            or argument.end <= expression.end + 1
            or expression.start <= argument.start
        )
        if argument.role != "ARGM-TMP" and expression.bound != "in":
            return []  # "down from 1990"
        return _with_governors(structure, holders) if is_own else []
    following = [i for i in members if events[i].start > last and events[i].pos != "noun"]
    is_fronted = re.search(
        r"(?:[,;:]|\b(?:and|but|that))\s*\Z", text[max(expression.start - 8, 0) : expression.start]
    )
    if earlier and not (
        following and (is_fronted or events[following[0]].start == expression.end + 1)
    ):
        return [_nearest(structure, earlier, expression)]
    if not members:  # "It was 1984."
        return [
            i
            for i in structure.in_sentence(structure.sentence_at(last) + 1)
            if structure.is_main(i) and expression.year is not None
        ][:1]
    return ([i for i in following if structure.parent.get(i) not in following] or members)[:1]


def _modifies_a_noun(text: str, expression: TimeExpression) -> bool:
    """As in "the 2009 crash" and "Friday's vote"."""
    if text.startswith(("'s", "’s"), expression.end):
        return True
    follows_determiner = _MODIFIER.search(
        text[max(expression.start - 8, 0) : expression.start]
    ) or re.search(
        r"(?i)\bthe\s(?:\d{4}|[A-Z]\w+\.? \d+)\Z", text[expression.start : expression.end]
    )
    is_relative = expression.shift or expression.step
    return bool(
        follows_determiner
        and not is_relative
        and re.match(r"\s[A-Za-z]", text[expression.end : expression.end + 2])
    )


def _nearest(structure: Structure, earlier: list[int], expression: TimeExpression) -> int:
    """The last verb before a time, or a noun that stands right before it."""
    last = structure.events[earlier[-1]]
    verbs = [i for i in earlier if structure.events[i].pos != "noun"]
    return (
        verbs[-1]
        if verbs and (last.pos != "noun" or expression.start - last.end > 1)
        else earlier[-1]
    )


def _with_governors(structure: Structure, dated: list[int]) -> list[int]:
    """A time after "sold the house" that the tagger gave to the noun dates the verb as well."""
    first = dated[0]
    if structure.events[first].pos == "noun" and first in structure.parent:
        verb = structure.parent[first]
        is_object = structure.slot[first].role == "ARG1" and verb < first
        if is_object and structure.events[verb].lemma in _LIGHT_VERBS:
            return [*dated, verb]
    return dated


_LIGHT_VERBS = {
    "make",
    "take",
    "give",
    "hold",
    "have",
    "win",
    "lose",
    "sign",
    "launch",
    "begin",
    "start",
    "suffer",
    "undergo",
    "pass",
    "fail",
    "file",
    "reach",
    "complete",
    "finish",
    "attend",
}
