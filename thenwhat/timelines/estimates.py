"""A first estimate of each event's time: its own, or else the one that the story has reached.

A story goes forward from its last stated time. News starts with its latest event, goes back to it
with each paragraph, and has its sources speak at about the time of writing.
"""

import math
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from thenwhat.srl.morphology import word_set
from thenwhat.timelines.dating import RECENT, Dates, StatedTime
from thenwhat.timelines.layout import Layout
from thenwhat.timelines.links import Link, Reason
from thenwhat.timelines.structure import (
    Structure,
    is_flashback,
    is_past_perfect,
    is_to_come,
    span_of,
)
from thenwhat.timelines.tense import is_background, verb_group
from thenwhat.timelines.times.instants import DAY, MINUTE, WEEK
from thenwhat.types import Event

_JUST = 1e-4  # seconds, less than any stated time tells apart
_LATE = 0.9  # how far into its day a thing is said or written
# A lead with one of these tells an outcome, and the rest of the article tells what led to it.
_OUTCOMES = word_set(
    """announce release publish declare confirm sentence convict acquit charge arrest jail find rule
    fine ban resign retire die win lose defeat beat elect approve pass sign agree reject denounce
    condemn send file sue award name appoint identify close end give receive plead fire dismiss
    suspend recall cancel apologize apologise"""
)


class Tier(IntEnum):
    """The order of events that have the same estimated time."""

    BACKGROUND = -1
    STORY = 0
    OUTCOME = 1
    PRESENT = 2
    SPEECH = 3
    FUTURE = 4


class Estimate(NamedTuple):
    """Events sort by their time, then by their tier, and then in the order of the text."""

    time: float
    tier: Tier = Tier.STORY
    reason: Reason | None = None


class Estimator:
    """Reads through a narrative once, and keeps track of the time that it has reached."""

    def __init__(
        self,
        structure: Structure,
        layout: Layout,
        dates: Dates,
        links: Sequence[Link],
        antecedents: Mapping[int, int],
        use_tense: bool,
    ) -> None:
        self._structure, self._events, self._layout = structure, structure.events, layout
        self._dates, self._antecedents, self._use_tense = dates, antecedents, use_tense
        self._is_news = layout.is_news and use_tense
        self._link_of = {link.event: link for link in reversed(links)}
        self._link_to = {
            link.anchor: link for link in reversed(links) if link.reason.kind == "connective"
        }
        tenses = [event.tense for event in self._events]
        self._is_told_in_past = tenses.count("past") >= tenses.count("present")
        # In a novel or a log, the future is that of the moment, which the text goes on to tell.
        self._is_now_moving = layout.is_long_story or layout.is_log
        self._estimates: dict[int, Estimate] = {}

        self._now = self._speech = dates.now.start + _LATE * DAY
        self._lead = dates.opening.start + (DAY / 2 if layout.is_news else 0)
        self._cursor = self._furthest = self._lead
        self._flashback: Estimate | None = None  # where a run of past perfects is
        self._last_planned = -math.inf

    def estimate(self) -> list[Estimate]:
        structure, paragraph = self._structure, 0
        for sentence, members in structure.by_sentence.items():
            previous = paragraph
            paragraph = structure.paragraph_at(structure.sentences[sentence][0])
            if paragraph != previous:
                self._start_paragraph(members)
            for i in filter(structure.is_main, members):
                self._estimates[i] = self._main(i)
            others = [i for i in members if i not in self._estimates]
            for i in sorted(others, key=lambda i: len(list(structure.ancestors(i)))):
                self._estimates[i] = self._stated(i) or self._subordinate(i)
        return [self._estimates[i] for i in range(len(self._events))]

    def _start_paragraph(self, members: list[int]) -> None:
        """A flashback ends with its paragraph, unless the next opens with "then" or "later"."""
        self._flashback, self._speech = None, self._now
        links = (self._link_of[i] for i in members if i in self._link_of)
        if any(link.is_after and link.reason.kind in ("adverb", "offset") for link in links):
            return
        if self._layout.is_news:
            self._cursor = self._lead
        elif not self._layout.is_log:
            self._cursor = self._furthest

    def _main(self, i: int) -> Estimate:
        event, stated = self._events[i], self._stated(i)
        if self._structure.is_quoted(event.start) and not self._layout.is_news:
            return stated or Estimate(self._cursor)
        if self._is_speech(i):
            if stated and self._now - stated.time < WEEK:
                self._speech = stated.time
            return stated or self._by_tense(i) or Estimate(self._cursor)
        if is_flashback(event):
            self._flashback = stated or self._flashback
            return self._flashback or self._by_tense(i) or Estimate(self._cursor)
        self._flashback = None
        if stated and self._is_planned(i, stated):
            self._last_planned = stated.time
            return stated
        if not stated and (estimate := self._by_tense(i)):
            return estimate
        self._cursor = stated.time if stated else self._implied_time(i)
        self._furthest = max(self._furthest, self._cursor)
        if self._is_news and event.sentence == self._layout.lead:
            if self._now - self._cursor < RECENT:
                self._lead = self._cursor
            if event.lemma in _OUTCOMES:
                return Estimate(self._cursor, Tier.OUTCOME)
        return Estimate(self._cursor)

    def _is_planned(self, i: int, stated: Estimate) -> bool:
        event = self._events[i]
        is_promised = event.factuality == "modal" and i in self._structure.parent
        is_ahead = self._dates.now.anchored and stated.time > self._now
        return is_to_come(event) or is_promised or is_ahead

    def _implied_time(self, i: int) -> float:
        """The time of an undated verb whose subject or whose clause with "after" has one."""
        for subject in self._structure.subject_events(i):
            is_dated = self._layout.is_news or subject in self._dates.of_events
            if is_dated and self._events[subject].pos == "noun" and (known := self._known(subject)):
                return known.time
        if (link := self._link_to.get(i)) and (known := self._known(link.event)):
            is_consistent = (known.time > self._cursor) == link.is_after
            sets_the_time = link.dates_anchor or link.event < i
            is_dated = link.event in self._dates.of_events
            if (sets_the_time and is_dated) or link.overlaps or not is_consistent:
                return known.time
        return self._cursor

    def _subordinate(self, i: int) -> Estimate:
        if known := self._known(i):
            return known
        governor, link = self._governor(i), self._link_of.get(i)
        inherited = Estimate(self._cursor)
        if governor is not None:
            inherited = (self._known(governor) or self._estimates[governor])._replace(reason=None)
        is_connected = link and link.reason.kind == "connective" and inherited.tier < Tier.PRESENT
        if is_connected or not self._is_news:
            return inherited
        return self._subordinate_in_news(i, inherited, governor == self._structure.parent.get(i))

    def _subordinate_in_news(self, i: int, inherited: Estimate, is_from_parent: bool) -> Estimate:
        """What a source says today, or what is planned, mostly speaks of the story's own time."""
        event = self._events[i]
        is_present = event.tense == "present" and not self._is_speech(i)
        if not is_present and (estimate := self._by_tense(i)):
            latest = inherited.time if is_past_perfect(event) else math.inf
            return estimate._replace(time=min(estimate.time, latest))
        time, tier = inherited.time, inherited.tier
        if tier >= Tier.PRESENT:
            time, tier = min(self._cursor, time), Tier.STORY
        if is_from_parent and is_background(self._structure, i, in_news=True):
            return Estimate(time, Tier.BACKGROUND, Reason("background", (span_of(event),)))
        is_done = event.happened and (event.pos == "noun" or event.voice == "passive")
        return Estimate(time, tier) if event.tense == "past" or is_done else inherited

    def _governor(self, i: int) -> int | None:
        """The event that a subordinate one takes its time from."""
        structure, link = self._structure, self._link_of.get(i)
        if link and link.anchor in self._estimates:
            return link.anchor
        members = structure.in_sentence(self._events[i].sentence)
        # "an inquiry begun in 2018", and "the 2009 crash, which killed"
        neighbour = i + 1 if self._events[i].pos == "noun" else i - 1
        noun, verb = sorted((i, neighbour))
        if neighbour in members and structure.describes(verb, noun) and self._known(neighbour):
            return neighbour
        if i in structure.parent:
            return structure.parent[i]
        estimated = (j for j in members if j in self._estimates)
        return min(estimated, key=lambda j: abs(i - j), default=None)

    def _known(self, i: int) -> Estimate | None:
        """An event's time if it is stated, or if the event has been told before."""
        first = self._estimates.get(self._antecedents.get(i, -1))
        return self._stated(i) or (first and first._replace(reason=None))

    def _stated(self, i: int) -> Estimate | None:
        stated = self._dates.of_events.get(i)
        tier = Tier.SPEECH if self._is_speech(i) else Tier.STORY
        return Estimate(self._point(i, stated), tier) if stated else None

    def _point(self, i: int, stated: StatedTime) -> float:
        """The instant, within a stated time, that disturbs the order of the text the least."""
        start, end, cursor = stated.time.start, stated.time.end, self._cursor
        if stated.bound == "until" and not (stated.time.anchored or self._layout.is_news):
            return cursor
        if stated.bound in ("before", "until"):
            return min(cursor, start - _JUST)
        if stated.bound == "after":
            return max(cursor, end)
        is_current = start <= cursor < end
        if not self._layout.is_news or end - start <= MINUTE or stated.lean == -1:
            return cursor if is_current and stated.lean != -1 else start
        if is_to_come(self._events[i]):
            return max(start, min(self._now + 1, end - 1))
        if self._is_speech(i):
            return min(start + _LATE * (end - start), max(self._now, start))
        if end - start <= DAY:
            return cursor if is_current else (start + end) / 2
        return (start + (self._lead if start < self._lead < end else end)) / 2

    def _is_speech(self, i: int) -> bool:
        event = self._events[i]
        is_said = event.tense in ("past", "present") and not is_past_perfect(event)
        return self._is_news and is_said and self._structure.is_report(i)

    def _by_tense(self, i: int) -> Estimate | None:
        if not self._use_tense:
            return None
        event = self._events[i]
        cues = verb_group(self._structure.text, event)
        is_possible = self._is_news and event.factuality == "modal" and event.aspect != "perfect"
        if is_to_come(event) or is_possible:
            if self._is_now_moving or not (self._is_told_in_past or self._is_news):
                return None
            planned = -math.inf if self._is_news else self._last_planned
            return Estimate(
                max(self._now + 1, self._furthest, planned), Tier.FUTURE, Reason("future", cues)
            )
        if not self._is_news:
            return self._by_now(event)
        if is_past_perfect(event):
            return Estimate(self._cursor, Tier.BACKGROUND, Reason("past perfect", cues))
        if event.sentence < self._layout.lead:
            return None  # a headline's present tense means the past
        if self._is_speech(i):
            return Estimate(self._speech, Tier.SPEECH, Reason("time of writing", (span_of(event),)))
        if event.tense == "present" and event.aspect in ("simple", "progressive"):
            return Estimate(self._speech, Tier.PRESENT, Reason("time of writing", cues))
        return None

    def _by_now(self, event: Event) -> Estimate | None:
        """Amid a short account in the past tense, "she now lives in Paris" comes last."""
        if event.tense != "present" or self._is_now_moving or not self._is_told_in_past:
            return None
        for argument in event.arguments:
            if argument.text.lower() in ("now", "currently", "nowadays", "these days"):
                reason = Reason("time of writing", ((argument.start, argument.end),))
                return Estimate(max(self._now, self._furthest), Tier.PRESENT, reason)
        return None
