"""Order events by their tense and aspect, and put what is said before the saying of it."""

import re
from collections.abc import Iterator
from itertools import product

from thenwhat.srl.morphology import word_set
from thenwhat.text import Offsets
from thenwhat.timelines.links import Link, Reason
from thenwhat.timelines.structure import (
    Structure,
    is_flashback,
    is_past_perfect,
    is_to_come,
    span_of,
)
from thenwhat.types import Event

_AUXILIARY = re.compile(
    r"(?i)\b(?:had|has|have|will|would|shall|wo(?=n['’]t)|going to)|['’](?:d|ll|ve)\b"
)
_MAX_FLASHBACK_EVENTS = 50
# One can know, or be blamed for, only what has happened.
_BACKWARD_VERBS = word_set(
    """realize realise discover learn find remember recall forget regret know notice confess
    apologize apologise accuse blame convict charge suspect thank"""
)
# Their object's event does not exist before them.
_CREATING_VERBS = word_set(
    """begin start launch open cause trigger prompt spark lead order plan schedule call demand
    announce make take give hold have do prevent avoid await expect postpone cancel delay prepare
    face seek propose approve attend miss precede be"""
)


def tense_links(structure: Structure, in_news: bool = False) -> Iterator[Link]:
    events = structure.events
    for i, event in enumerate(events):
        if i in structure.parent:
            if link := _link_to_parent(structure, i, in_news):
                yield link
        elif is_flashback(event) and not structure.is_quoted(event.start):
            yield from _flashback_links(structure, i)


def verb_group(text: str, event: Event) -> tuple[Offsets, ...]:
    """The auxiliary that shows a verb's tense, or else the verb."""
    matches = list(_AUXILIARY.finditer(text, max(event.start - 60, 0), event.start))
    has_auxiliary = event.tense in ("future", None) or "perfect" in str(event.aspect)
    return (matches[-1].span() if matches and has_auxiliary else span_of(event),)


def _flashback_links(structure: Structure, i: int) -> Iterator[Link]:
    """A past perfect is before the last thing that was told in the simple past."""
    events = structure.events
    reason = Reason("past perfect", verb_group(structure.text, events[i]))
    anchor = structure.previous_main.get(i)
    for _ in range(_MAX_FLASHBACK_EVENTS):
        if anchor is None or not is_flashback(events[anchor]):
            break
        anchor = structure.previous_main.get(anchor)
    if anchor is None or events[anchor].tense != "past" or is_flashback(events[anchor]):
        return
    # It goes before that whole sentence, with its own clauses: "She cried when she read it. He had
    # written it before he sailed."
    own_clauses = [j for j in _time_clauses(structure, i) if events[j].tense == "past"]
    for step in structure.in_sentence(events[anchor].sentence):
        if step > anchor or not structure.is_main(step) or is_flashback(events[step]):
            continue
        clauses = [
            j
            for j in _time_clauses(structure, step)
            if j < step or structure.slot[j].text.startswith("when")
        ]
        for earlier, later in product([i, *own_clauses], [*clauses, step]):
            if events[later].tense == "past":
                yield Link(earlier, later, False, reason)


def _time_clauses(structure: Structure, i: int) -> list[int]:
    return [j for j in structure.children[i] if structure.slot[j].role == "ARGM-TMP"]


def _link_to_parent(structure: Structure, i: int, in_news: bool) -> Link | None:
    parent = structure.parent[i]
    event, governor, role = structure.events[i], structure.events[parent], structure.slot[i].role
    text = structure.text
    background = Link(i, parent, False, Reason("background", (span_of(event),)))
    if event.pos == "noun":
        return background if is_background(structure, i, in_news) else None
    cue = verb_group(text, event)
    if is_past_perfect(event) and not is_past_perfect(governor):
        return Link(i, parent, False, Reason("past perfect", cue))
    is_ahead = is_to_come(event) or (event.factuality == "modal" and event.aspect != "perfect")
    if is_ahead and not is_to_come(governor) and governor.factuality != "modal":
        return Link(i, parent, True, Reason("future", cue))
    has_happened = event.tense == "past" or (event.tense == "present" and event.aspect != "simple")
    if structure.is_reported(i):
        is_earlier = has_happened or (event.tense == "present" and event.factuality == "state")
        return (
            Link(i, parent, False, Reason("report", (span_of(governor),))) if is_earlier else None
        )
    is_known = governor.lemma in _BACKWARD_VERBS and role in ("ARG1", "ARG2")
    if is_known and has_happened and (in_news or event.factuality == "actual"):
        return Link(i, parent, False, Reason("background", (span_of(governor),)))
    return background if is_background(structure, i, in_news) else None


def is_background(structure: Structure, i: int, in_news: bool) -> bool:
    """Whether its sentence takes an event as known: "the attack", "the man who fled"."""
    event, text = structure.events[i], structure.text
    if i not in structure.parent or not event.happened:
        return False
    parent, slot = structure.parent[i], structure.slot[i]
    governor = structure.events[parent]
    if event.pos != "noun":
        # "He called Ann, who came" and "she lit a fire that spread" go on with the story.
        opening = text[slot.start : event.start]
        is_sequel = "," in opening or opening.endswith(("that ", "which "))
        goes_on = not in_news and parent < i and is_sequel
        return structure.is_relative(i) and event.tense != "present" and not goes_on
    if not in_news or (governor.lemma in _CREATING_VERBS and slot.role == "ARG1"):
        return False
    return slot.role != "ARGM-TMP"
