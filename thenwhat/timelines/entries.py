"""Turn an order into entries, each with its time, reason, confidence and rank."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from thenwhat.timelines.dating import StatedTime
from thenwhat.timelines.links import KINDS, Link, Reason
from thenwhat.timelines.structure import Structure
from thenwhat.timelines.times.instants import DAY, MINUTE
from thenwhat.timelines.types import Relation, TimelineEntry

CONFIDENCES_FILE = Path(__file__).with_name("confidences.json")


def entries_of(
    structure: Structure,
    order: Sequence[int],
    times: Mapping[int, StatedTime],
    links: Sequence[Link],
    reasons: Sequence[Reason],
    is_news: bool,
) -> list[TimelineEntry]:
    """`links` are those that the order honours, the strongest first.

    `reasons` serve for the events that have neither a time nor a link.
    """
    link_of = {link.anchor: link for link in reversed(links) if link.reason.kind == "connective"}
    link_of |= {link.event: link for link in reversed(links)}
    between = {frozenset(link.pair): link for link in reversed(links)}
    entries: list[TimelineEntry] = []
    rank = -1
    for place, i in enumerate(order):
        event, stated, link = structure.events[i], times.get(i), link_of.get(i)
        if stated and stated.bound == "until" and not stated.time.anchored:
            stated = None  # it says when the event ends, and did not place it
        relation = _relation(structure, order[place - 1], i, times, between) if place else "after"
        rank += relation == "after"
        if link and link.reason.kind == "model" and reasons[i].evidence:
            link = None  # tense says more
        reason = stated.reason if stated else link.reason if link else reasons[i]
        entries.append(
            TimelineEntry(
                event=event,
                index=i,
                place=place,
                rank=rank,
                relation=relation,
                time=stated.time if stated and stated.bound in ("in", "since") else None,
                confidence=_confidences()["news" if is_news else "other"][reason.kind]["accuracy"],
                evidence=reason.evidence,
                reason=_wording(structure, i, reason, None if stated else link),
                cues=reason.cues,
                happened=event.happened is not False,
                rule=reason.kind,
            )
        )
    return entries


def _relation(
    structure: Structure,
    previous: int,
    i: int,
    times: Mapping[int, StatedTime],
    between: Mapping[frozenset[int], Link],
) -> Relation:
    if link := between.get(frozenset((previous, i))):
        return "simultaneous" if link.overlaps else "after"
    first, second = times.get(previous), times.get(i)
    if not (first and second and first.bound == second.bound == "in"):
        return "after"
    # One time for two events, or a log's equal stamps, leaves them in the order of the text.
    is_headed = "heading" in (first.reason.kind, second.reason.kind)
    if is_headed or first.reason.cues == second.reason.cues or not first.time.overlaps(second.time):
        return "after"
    lengths = first.time.length, second.time.length
    if max(lengths) <= MINUTE:
        return "simultaneous"
    # Within a sentence, or as a day is told, the text's own order is evidence.
    sentences = structure.events[i].sentence - structure.events[previous].sentence
    is_told_in_order = sentences == 0 or (sentences > 0 and max(lengths) <= DAY)
    is_reported = structure.is_report(previous) != structure.is_report(i)
    return "after" if is_told_in_order or is_reported else "unordered"


def _wording(structure: Structure, i: int, reason: Reason, link: Link | None) -> str:
    """As in `connective "after": before "sold"`."""
    words = " ".join(" ".join(structure.text[start:end].split()) for start, end in reason.cues)
    wording = KINDS[reason.kind][1] + (f' "{words}"' if words else "")
    if not link:
        return wording
    is_subject = link.event == i
    other = structure.events[link.anchor if is_subject else link.event]
    side = "with" if link.overlaps else "after" if link.is_after == is_subject else "before"
    return f'{wording}: {side} "{other.predicate}"'


@cache
def _confidences() -> dict[str, dict[str, dict[str, float]]]:
    """By genre and rule, as `infra/timeline_confidences.py` measures them."""
    return json.loads(CONFIDENCES_FILE.read_bytes())
