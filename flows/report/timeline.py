"""Timelines as one HTML page, which links each event to its sentence and back."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flows.report.rendering import render
from thenwhat.text import encodable
from thenwhat.timelines.types import Narrative


class _Piece(NamedTuple):
    text: str
    place: int = 0  # in time, from 1, if it is an event's verb


class _Sentence(NamedTuple):
    before: str  # the white space since the previous sentence
    pieces: list[_Piece]


def timeline_page(
    documents: Sequence[tuple[str, Narrative, list[int], list[str]]], model: str
) -> str:
    """Each document is a name, a narrative, its events' order, and notes."""
    shown = [
        {
            "name": name,
            "notes": notes,
            "events": [narrative.events[i] for i in order],
            "sentences": list(_sentences(narrative, order)),
        }
        for name, narrative, order, notes in documents
    ]
    return encodable(render("timeline.html", documents=shown, model=model))


def _sentences(narrative: Narrative, order: Sequence[int]) -> Iterator[_Sentence]:
    verbs = defaultdict(list)
    for place, i in enumerate(order, start=1):
        event = narrative.events[i]
        verbs[event.sentence].append((event.start, event.end, place))
    text, cursor = re.sub(r"[^\S\n]", " ", narrative.text), 0  # a page cannot show a form feed
    for number, (first, last) in enumerate(narrative.sentences):
        before, pieces, cursor = text[cursor:first], [], first
        for start, end, place in sorted(verbs[number]):
            pieces += [_Piece(text[cursor:start]), _Piece(text[start:end], place)]
            cursor = end
        yield _Sentence(before, [*pieces, _Piece(text[cursor:last])])
        cursor = last
