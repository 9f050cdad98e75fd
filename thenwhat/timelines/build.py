"""Build a document's timeline: gather the evidence, and apply it from the strongest down."""

import datetime
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from thenwhat.models.model import Model
from thenwhat.timelines.connectives import connective_links
from thenwhat.timelines.coreference import antecedents
from thenwhat.timelines.dating import Dates, StatedTime, date_events
from thenwhat.timelines.entries import entries_of
from thenwhat.timelines.estimates import Estimate, Estimator
from thenwhat.timelines.graph import ConstrainedOrder
from thenwhat.timelines.layout import read_layout
from thenwhat.timelines.links import Link, Reason
from thenwhat.timelines.structure import Structure, span_of
from thenwhat.timelines.tense import tense_links
from thenwhat.timelines.times.resolution import assumed_day
from thenwhat.timelines.today import day_of, parse_date
from thenwhat.timelines.types import (
    ALL_EVIDENCE,
    DEFAULT_WINDOW,
    Evidence,
    Narrative,
    RulePair,
    Timeline,
)
from thenwhat.timelines.windows import order_in_windows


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
    structure = Structure(narrative)
    layout = read_layout(structure, written is not None)
    written = written or (layout.dateline and day_of(layout.dateline))
    use_tense = Evidence.TENSE in evidence and not model
    today = assumed_day(2000, 1, 1)
    dates = (
        date_events(structure, layout, written)
        if Evidence.TIMES in evidence
        else Dates(today, today)
    )
    links, same = list(dates.links), {}
    if Evidence.CONNECTIVES in evidence:
        links += connective_links(structure)
        same = _share_times(antecedents(structure, layout), dates)
    estimates = Estimator(structure, layout, dates, links, same, use_tense).estimate()
    if use_tense:
        links += tense_links(structure, layout.is_news)
    prior, notes = list(range(len(narrative.events))), []
    if model:
        prior, notes = order_in_windows(narrative, model, window)
    order, applied = _solve(prior, estimates, dates.of_events, same, links)
    mentions = [
        Link(i, first, True, Reason("same event", (span_of(narrative.events[i]),)), True)
        for i, first in same.items()
    ]
    default = Reason("model" if model else "text order")
    entries = entries_of(
        structure, order, dates.of_events, [*mentions, *applied], estimates, default
    )
    return Timeline(narrative, entries, written, notes)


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


def _share_times(first_mentions: Mapping[int, int], dates: Dates) -> dict[int, int]:
    """Give each first mention a later one's time. Two that are dated apart are not one event."""
    same = {}
    for mention, first in first_mentions.items():
        later, earlier = dates.of_events.get(mention), dates.of_events.get(first)
        if (
            later
            and earlier
            and not (later.time.start < earlier.time.end and earlier.time.start < later.time.end)
        ):
            continue
        if later and not earlier and later.bound == "in":
            dates.of_events[first] = later
        same[mention] = first
    return same


def _solve(
    prior: Sequence[int],
    estimates: Sequence[Estimate],
    times: Mapping[int, StatedTime],
    same: Mapping[int, int],
    links: Sequence[Link],
) -> tuple[list[int], list[Link]]:
    """The events' order, and the links that it honours. A later mention follows its first."""
    count = len(prior)
    intervals = {
        i: stated.time for i, stated in times.items() if stated.bound == "in" and i not in same
    }
    # Each distinct start or end of a stated time is a node too, so that n times need O(n) edges.
    instants = sorted({edge for time in intervals.values() for edge in (time.start, time.end)})
    node_of = {instant: count + i for i, instant in enumerate(instants)}
    keys = {i: (estimates[i].time, 1, estimates[i].tier, place) for place, i in enumerate(prior)}
    keys |= {node: (instant, 0, 0, 0) for instant, node in node_of.items()}
    graph = ConstrainedOrder(sorted(keys, key=keys.__getitem__))
    for earlier, later in pairwise(node_of.values()):
        graph.add(earlier, later)
    for i, time in intervals.items():
        graph.add(node_of[time.start], i, move_earlier=False)
        graph.add(i, node_of[time.end])
    applied = []
    for link in links:
        event, anchor = same.get(link.event, link.event), same.get(link.anchor, link.anchor)
        # An event that is dated, or was told before, has a place of its own to keep.
        is_placed = event in intervals or event != link.event
        moves_anchor = is_placed and anchor not in intervals and anchor == link.anchor
        earlier, later = (anchor, event) if link.is_after else (event, anchor)
        if event != anchor and graph.add(
            earlier, later, move_earlier=link.is_after == moves_anchor
        ):
            applied.append(link)
    mentions: dict[int, list[int]] = {}
    for mention, first in same.items():
        mentions.setdefault(first, []).append(mention)
    firsts = (node for node in graph.order if node < count and node not in same)
    return [i for first in firsts for i in (first, *mentions.get(first, ()))], applied
