"""Build a document's timeline: gather the evidence, and apply it from the strongest down."""

import datetime
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise

from thenwhat.models.model import Model
from thenwhat.timelines.connectives import connective_links
from thenwhat.timelines.coreference import antecedents
from thenwhat.timelines.creation_time import day_of, parse_date
from thenwhat.timelines.dating import Dates, date_events
from thenwhat.timelines.entries import entries_of
from thenwhat.timelines.estimates import Estimator
from thenwhat.timelines.judgements import model_links
from thenwhat.timelines.layout import read_layout
from thenwhat.timelines.links import Link, Reason
from thenwhat.timelines.solving import followers_of, solve
from thenwhat.timelines.structure import Structure, span_of
from thenwhat.timelines.tense import tense_links
from thenwhat.timelines.times.resolution import assumed_day
from thenwhat.timelines.types import (
    ALL_EVIDENCE,
    DEFAULT_WINDOW,
    Evidence,
    Narrative,
    RulePair,
    Timeline,
)
from thenwhat.timelines.windows import order_in_windows

_ANY_DAY = assumed_day(2000, 1, 1)


def build_timeline(
    narrative: Narrative,
    *,
    date: str | datetime.date | None = None,
    evidence: Collection[Evidence] = ALL_EVIDENCE,
    model: Model | None = None,
    window: int = DEFAULT_WINDOW,
) -> Timeline:
    """Order a narrative's events by the chosen sources of evidence. `date` is the document's.

    A `model` orders whatever stated times and connectives leave open, in windows of events.
    """
    written = None if date is None else parse_date(date)
    if not narrative.events:
        return Timeline(narrative, [], written, ["No event was found."])
    prior, notes = list(range(len(narrative.events))), list[str]()
    if model:
        prior, notes = order_in_windows(narrative, model, window)
        evidence = set(evidence) - {Evidence.TENSE, Evidence.MODEL}
    structure = Structure(narrative)
    layout = read_layout(structure, has_date=written is not None)
    if layout.dateline and not written:
        written = day_of(layout.dateline)

    dates, repeated = Dates(_ANY_DAY, _ANY_DAY), {}
    if Evidence.TIMES in evidence:
        dates = date_events(structure, layout, written)
    links = list(dates.links)
    if Evidence.CONNECTIVES in evidence:
        links += connective_links(structure)
        repeated = _share_times(antecedents(structure, layout), dates)
    use_tense = Evidence.TENSE in evidence
    estimates = Estimator(structure, layout, dates, links, repeated, use_tense).estimate()
    if use_tense:
        links += tense_links(structure, layout.is_news)
    # Outside news, the model is wrong more often than right where it contradicts the text.
    if Evidence.MODEL in evidence and layout.is_news:
        links += model_links(narrative, window)

    times = {i: stated.time for i, stated in dates.of_events.items() if stated.bound == "in"}
    placed = {
        *dates.of_events,
        *repeated,
        *repeated.values(),
        *(i for link in links for i in link.pair),
    }
    followers = {} if model else followers_of(structure, estimates, placed)
    order, honoured = solve(prior, estimates, times, repeated, links, followers)
    repeats = [
        Link(i, other, True, Reason("same event", (span_of(narrative.events[i]),)), overlaps=True)
        for i, other in repeated.items()
    ]
    default = Reason("chosen model" if model else "text order")
    reasons = [estimate.reason or default for estimate in estimates]
    entries = entries_of(
        structure, order, dates.of_events, repeats + honoured, reasons, layout.is_news
    )
    return Timeline(narrative, entries, written, notes, layout.is_news)


def rule_pairs(narrative: Narrative) -> Iterator[RulePair]:
    """The pairs of events that the rules put in order, for a model to learn from."""
    structure = Structure(narrative)
    dates = date_events(structure, read_layout(structure, has_date=False), None)
    for (i, first), (j, second) in pairwise(sorted(dates.of_events.items())):
        if first.bound == second.bound == "in" and first.time.anchored == second.time.anchored:
            cues = first.reason.cues + second.reason.cues
            if first.time.end <= second.time.start:
                yield RulePair(i, j, Evidence.TIMES, cues)
            elif second.time.end <= first.time.start:
                yield RulePair(j, i, Evidence.TIMES, cues)
    for link in (*dates.links, *connective_links(structure), *tense_links(structure)):
        if link.reason.evidence and not link.overlaps and link.reason.kind != "background":
            yield RulePair(*link.pair, link.reason.evidence, link.reason.cues)


def _share_times(candidates: Mapping[int, int], dates: Dates) -> dict[int, int]:
    """Give an event the time of a mention that repeats it. Two that are dated apart are two."""
    repeated = {}
    for mention, event in candidates.items():
        stated, known = dates.of_events.get(mention), dates.of_events.get(event)
        if stated and known and not stated.time.overlaps(known.time):
            continue
        if stated and not known and stated.bound == "in":
            dates.of_events[event] = stated
        repeated[mention] = event
    return repeated
