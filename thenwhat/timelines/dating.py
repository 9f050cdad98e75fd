"""Give events the times that the text states, each resolved against those before it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from thenwhat.timelines.attachment import Mention, attach_times
from thenwhat.timelines.instants import DAY, HOUR, SECONDS, WEEK, YEAR, start_of_day
from thenwhat.timelines.layout import Layout
from thenwhat.timelines.links import Link, Reason
from thenwhat.timelines.resolution import Setting, resolve
from thenwhat.timelines.structure import Structure, is_past_perfect
from thenwhat.timelines.time_readers import Bound, TimeExpression
from thenwhat.timelines.today import assume_today, tense_of
from thenwhat.timelines.types import ResolvedTime


class StatedTime(NamedTuple):
    time: ResolvedTime
    bound: Bound
    reason: Reason
    lean: int | None = None


@dataclass
class Dates:
    """All that a document's time expressions say."""

    now: ResolvedTime  # the day of writing, which may be assumed
    opening: ResolvedTime  # when the story starts, which may be assumed too
    of_events: dict[int, StatedTime] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)  # "an hour later", than an event with no hour


def date_events(structure: Structure, layout: Layout, date: ResolvedTime | None) -> Dates:
    mentions = attach_times(structure, layout)
    now = date or assume_today(structure, mentions, layout.is_news)
    reader = _Reader(structure, layout, now, _is_told_from_now(mentions, layout, date))
    reader.start(mentions)
    for mention, following in zip(mentions, [*mentions[1:], None], strict=False):
        reader.read(mention, following)
    return reader.dates


def _is_told_from_now(
    mentions: Sequence[Mention], layout: Layout, date: ResolvedTime | None
) -> bool:
    """Whether "in June" is the last June before the day of writing, or the story's own June."""
    if date or layout.is_long_story:
        return bool(date)
    days = [m.expression for m in mentions if m.expression.names_a_day]
    if days and days[0].year is not None:
        return False
    is_recent = any(e.counts_from_now or (e.weekday is not None and e.year is None) for e in days)
    return layout.is_news or is_recent or all(e.year is None for e in days)


class _Reader:
    """Goes through the mentions, and keeps track of the time that the story has reached."""

    def __init__(
        self, structure: Structure, layout: Layout, now: ResolvedTime, is_told_from_now: bool
    ) -> None:
        self._structure, self._layout = structure, layout
        self._now, self._is_told_from_now = now, is_told_from_now
        self._story = self._last = now  # the last time of the main line, and the last of any kind
        self._last_sentence = self._story_sentence = -2
        self.dates = Dates(now, now)

    def start(self, mentions: Sequence[Mention]) -> None:
        """Set the story's opening, so that what is told before its first date stays before it."""
        elapsed = 0.0
        for mention in filter(self._moves_story, mentions):
            expression = mention.expression
            if expression.shift and not expression.counts_from_now:
                elapsed += max(expression.shift.amount, 0) * SECONDS[expression.shift.unit]
            elif expression.names_a_day and expression.bound == "in":
                first = resolve(expression, self._setting(mention), "")
                if self._opens_story(mention, first):
                    day = start_of_day(first.start - (elapsed + DAY if elapsed else 0))
                    self._story = ResolvedTime("", day, day + DAY, anchored=False)
                    break
        else:
            # With no day named, "at 9 a.m." is on the day of writing.
            day = start_of_day(self._now.start - elapsed)
            self._story = ResolvedTime("", day, day + DAY, self._now.anchored and not elapsed)
        self.dates.opening = self._last = self._story

    def read(self, mention: Mention, following: Mention | None) -> None:
        expression, text = mention.expression, self._structure.text
        setting = self._setting(mention)
        if (shift := expression.shift) and not expression.counts_from_now and shift.amount:
            self._link(mention)
            if abs(shift.amount) * SECONDS[shift.unit] < _length(setting.reference) * 0.9:
                return
        if not expression.names_a_day and _length(setting.reference) > DAY:
            return  # an hour of some day in 1990
        time = resolve(
            expression, setting, " ".join(text[start:end] for start, end in mention.cues)
        )
        kind = "heading" if mention.is_heading else "date" if time.anchored else "relative time"
        stated = StatedTime(time, expression.bound, Reason(kind, mention.cues), expression.lean)
        for event in mention.events:
            known = self.dates.of_events.get(event)
            if (
                not known
                or known.reason.kind == "heading"
                or (known.bound != "in" and stated.bound == "in")
            ):
                self.dates.of_events[event] = stated
        if (
            mention.is_heading
            and expression.names_a_day
            and _length(time) <= DAY
            and not expression.counts_from_now
            and expression.month is not None
        ):
            day = start_of_day(time.start)
            # A diary's "yesterday" counts from its entry, but a log's next line from the same year.
            self._entry = replace(time, start=day, end=day + DAY)
        if mention.is_heading and not mention.events:
            self._date_section(mention, following, stated)
        sentence = self._structure.sentence_at(expression.start)
        if mention.events or mention.is_heading:
            self._last, self._last_sentence = time, sentence
        if self._moves_story(mention) and expression.bound in ("in", "after", "since"):
            self._story, self._story_sentence = time, sentence

    _entry: ResolvedTime | None = None

    def _setting(self, mention: Mention) -> Setting:
        expression, structure = mention.expression, self._structure
        tense = tense_of(structure, mention)
        looks_back = bool(mention.events) and is_past_perfect(structure.events[mention.events[0]])
        goes_forward = bool(expression.shift and expression.shift.amount > 0)
        sentence = structure.sentence_at(expression.start)
        continues = sentence == self._last_sentence or (
            sentence == self._last_sentence + 1 and (tense > 0 or (looks_back and goes_forward))
        )
        reference = (
            self._last
            if continues and (expression.shift or not expression.names_a_day)
            else self._story
        )
        if not expression.names_a_day and self._layout.is_news and _length(reference) > DAY:
            reference = self.dates.opening
        now = self._story if self._layout.is_long_story else self._now
        if self._entry and not mention.is_heading:
            now = self._entry
        elif not self._is_told_from_now or self._continues_a_year(expression, sentence):
            tense = 0
        if mention.is_heading:
            max_step_back = 16 * HOUR
        else:
            max_step_back = DAY if self._layout.is_news else 12 * HOUR
        return Setting(now, reference, tense, looks_back, max_step_back)

    def _continues_a_year(self, expression: TimeExpression, sentence: int) -> bool:
        """As "in June" does right after "in March 1990", whatever the day of writing."""
        is_long_ago = self._now.start - self._story.end > 2 * YEAR
        is_near = sentence - self._story_sentence <= (0 if self._layout.is_news else 1)
        return (
            expression.month is not None
            and is_near
            and is_long_ago
            and _length(self._story) < YEAR - DAY
        )

    def _moves_story(self, mention: Mention) -> bool:
        if mention.is_heading:
            return True
        if mention.expression.counts_from_now and self._layout.is_long_story:
            return False
        structure = self._structure
        return (
            tense_of(structure, mention) < 0
            or (
                not self._is_told_from_now
                and bool(mention.events)
                and structure.events[mention.events[0]].tense == "present"
            )
            if any(
                structure.is_main(i)
                and not is_past_perfect(structure.events[i])
                and not (
                    self._layout.is_news and structure.is_report(i) and self._story_sentence >= 0
                )
                for i in mention.events
            )
            else False
        )

    def _opens_story(self, mention: Mention, time: ResolvedTime) -> bool:
        """Whether the undated events before this time lead up to it, or it is background."""
        if mention.is_heading:
            return True
        if self._structure.events[mention.events[0]].lemma == "bear":
            return self._structure.events[mention.events[0]].sentence == 0
        age = self._now.start - time.end
        if self._layout.is_news:
            return age < 2 * WEEK
        return (
            not mention.expression.counts_from_now
            or age < 2 * WEEK
            or (
                age < YEAR
                and mention.expression.start < self._structure.events[mention.events[0]].start
            )
        )

    def _link(self, mention: Mention) -> None:
        assert mention.expression.shift
        reason = Reason("offset", mention.cues)
        for event in mention.events[:1]:
            if (other := self._structure.previous_main.get(event)) is not None:
                is_later = mention.expression.shift.amount > 0
                self.dates.links.append(Link(event, other, is_later, reason))

    def _date_section(
        self, heading: Mention, following: Mention | None, stated: StatedTime
    ) -> None:
        """A time on a line of its own dates the main events below it, up to the next time."""
        structure = self._structure
        end = following.expression.start if following else len(structure.text)
        first, last = structure.sentence_at(heading.expression.end), structure.sentence_at(end)
        for sentence in range(first, last + (following is None or following.is_heading)):
            for i in structure.in_sentence(sentence):
                event = structure.events[i]
                is_below = heading.expression.end <= event.start < end
                if (
                    is_below
                    and structure.is_main(i)
                    and event.tense != "future"
                    and not is_past_perfect(event)
                ):
                    self.dates.of_events.setdefault(i, stated)


def _length(time: ResolvedTime) -> float:
    return time.end - time.start
