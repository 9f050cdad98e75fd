"""Timelines as one HTML page, in which each event links to its sentence, and its verb back."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flows.report.rendering import render
from thenwhat.text import encodable
from thenwhat.timeline import Narrative


class _Piece(NamedTuple):
    text: str
    place: int = 0  # in time, from 1, if it is an event's verb


class _Sentence(NamedTuple):
    before: str  # what parts it from the last
    pieces: list[_Piece]


def timeline_page(
    documents: Sequence[tuple[str, Narrative, list[int], list[str]]], model: str
) -> str:
    """Each is a name, what is told, its events' order, and notes."""
    shown = [
        {
            "name": name,
            "notes": notes,
            "events": [told.events[at] for at in order],
            "sentences": [*_sentences(told, order)],
        }
        for name, told, order, notes in documents
    ]
    return encodable(render("timeline.html", documents=shown, model=model))


def _sentences(told: Narrative, order: Sequence[int]) -> Iterator[_Sentence]:
    verbs = defaultdict(list)
    for place, at in enumerate(order, start=1):
        event = told.events[at]
        verbs[event.sentence].append((event.start, event.end, place))
    text, done = re.sub(r"[^\S\n]", " ", told.text), 0  # a page cannot show a form feed
    for number, (first, last) in enumerate(told.sentences):
        before, pieces, done = text[done:first], [], first
        for start, end, place in sorted(verbs[number]):
            pieces += [_Piece(text[done:start]), _Piece(text[start:end], place)]
            done = end
        yield _Sentence(before, [*pieces, _Piece(text[done:last])])
        done = last
