"""Build a document's timeline from its extracted events."""

import datetime
from collections.abc import Collection, Iterator

from thenwhat.models.model import Model
from thenwhat.timelines.types import (
    ALL_EVIDENCE,
    Evidence,
    Narrative,
    RulePair,
    Timeline,
    TimelineEntry,
)
from thenwhat.timelines.windows import order_in_windows

DEFAULT_WINDOW = 8


def build_timeline(
    narrative: Narrative,
    *,
    date: str | datetime.date | None = None,
    evidence: Collection[Evidence] = ALL_EVIDENCE,
    model: Model | None = None,
    window: int = DEFAULT_WINDOW,
) -> Timeline:
    """Order a narrative's events by the chosen sources of evidence. `date` is the document's."""
    events, order, notes = narrative.events, list(range(len(narrative.events))), []
    if model:
        order, notes = order_in_windows(narrative, model, window)
    entries = [
        TimelineEntry(events[i], i, place, place, "after", None, 0.5, None, "text order", (), True)
        for place, i in enumerate(order)
    ]
    return Timeline(narrative, entries, notes=notes if events else ["No event was found."])


def rule_pairs(narrative: Narrative) -> Iterator[RulePair]:
    """The pairs of events that the rules put in order, for a model to learn from."""
    yield from ()
