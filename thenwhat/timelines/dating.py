"""Give events the times that the text states, each resolved against those before it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from thenwhat.timelines.attachment import Mention, attach_times
from thenwhat.timelines.creation_time import infer_creation_time, tense_of
from thenwhat.timelines.layout import Layout
from thenwhat.timelines.links import Link, Reason
from thenwhat.timelines.structure import Structure, is_flashback, is_to_come
from thenwhat.timelines.times.instants import DAY, HOUR, SECONDS, WEEK, YEAR, start_of_day
from thenwhat.timelines.times.readers import Bound, TimeExpression
from thenwhat.timelines.times.resolution import Setting, resolve
from thenwhat.timelines.types import ResolvedTime

RECENT = 2 * WEEK  # what is older is not the news, but its background
_MAX_SCENE_SENTENCES = 5  # after more, a long story may have moved on by any number of days
_ASSUMED_BIRTH_YEAR = 1900
_ORIGINS = {"bear", "build", "found", "establish"}  # they precede whatever was told of their object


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
    links: list[Link] = field(default_factory=list)  # "an hour later", which needs no hour


def date_events(structure: Structure, layout: Layout, date: ResolvedTime | None) -> Dates:
    mentions = _with_ages_as_years(structure, layout, attach_times(structure, layout))
    if layout.is_long_story:
        mentions = [mention for mention in mentions if _matters_in_a_novel(structure, mention)]
    now = date or infer_creation_time(structure, mentions, layout.is_news)
    reader = _Reader(structure, layout, now, bool(date) or _is_told_from_now(mentions, layout))
    reader.open_story(mentions)
    for mention, following in zip(mentions, [*mentions[1:], None], strict=False):
        reader.read(mention, following)
    # A lone "at dawn" or "on Friday" has nothing to be before or after.
    if len(mentions) == 1 and not (date or layout.is_news or _is_definite(mentions[0].expression)):
        for stated in reader.dates.of_events.values():
            reader.dates.opening = stated.time
    return reader.dates


def _matters_in_a_novel(structure: Structure, mention: Mention) -> bool:
    """A remark on what the town is like "in winter" says nothing of when the story is."""
    is_narrated = any(
        structure.is_main(i) and structure.events[i].tense == "past" for i in mention.events
    )
    return is_narrated or _is_definite(mention.expression)


def _is_definite(expression: TimeExpression) -> bool:
    relative = expression.shift or expression.step
    return expression.year is not None or bool(relative and (relative.amount or relative.from_now))


def _with_ages_as_years(
    structure: Structure, layout: Layout, mentions: list[Mention]
) -> list[Mention]:
    """Count ages from the one stated birth, or else from any year if the text states none."""
    dated = [mention for mention in mentions if mention.expression.year is not None]
    births = [
        mention.expression.year
        for mention in dated
        if any(structure.events[i].lemma == "bear" for i in mention.events)
    ]
    birth = births[0] if len(births) == 1 else None
    if not (dated or layout.is_news or layout.is_long_story):
        birth = _ASSUMED_BIRTH_YEAR
    converted = []
    for mention in mentions:
        if (age := mention.expression.age) is None:
            converted.append(mention)
        elif birth is not None:
            converted.append(
                mention._replace(expression=replace(mention.expression, year=birth + age))
            )
    return converted


def _is_told_from_now(mentions: Sequence[Mention], layout: Layout) -> bool:
    """Whether "in June" is the last June before the day of writing, or the story's own June."""
    days = [mention.expression for mention in mentions if mention.expression.names_a_day]
    if layout.is_long_story or (days and days[0].year is not None and not layout.is_news):
        return False
    undated = [expression for expression in days if expression.year is None]
    is_recent = any(e.counts_from_now or e.weekday is not None for e in undated)
    has_offsets = any(expression.shift for expression in days)
    return layout.is_news or is_recent or (undated == days and not has_offsets)


class _Reader:
    """Goes through the mentions, and keeps track of the time that the story has reached."""

    def __init__(
        self, structure: Structure, layout: Layout, now: ResolvedTime, is_told_from_now: bool
    ) -> None:
        self._structure, self._layout = structure, layout
        self._now, self._is_told_from_now = now, is_told_from_now
        self._story = self._last = now  # the last time of the main line, and the last of any kind
        self._last_sentence = self._story_sentence = -2
        self._is_last_a_year = False
        self._entry: ResolvedTime | None = None  # the day of a diary's current entry
        self.dates = Dates(now, now)

    def open_story(self, mentions: Sequence[Mention]) -> None:
        """Set the story's opening, so that what is told before its first date stays before it."""
        elapsed, first = 0.0, None
        for mention in filter(self._moves_story, mentions):
            expression = mention.expression
            if expression.shift and not expression.counts_from_now:
                elapsed += max(expression.shift.amount, 0) * SECONDS[expression.shift.unit]
            elif expression.names_a_day and expression.bound == "in":
                time = resolve(expression, self._setting(mention), "")
                if self._is_led_up_to(mention, time):
                    first = time
                    break
        day = start_of_day((first or self._now).start - (elapsed + DAY if elapsed else 0))
        # With no day named, "at 9 a.m." is on the day of writing.
        anchored = self._now.anchored and not (first or elapsed)
        self.dates.opening = self._last = self._story = ResolvedTime("", day, day + DAY, anchored)

    def read(self, mention: Mention, following: Mention | None) -> None:
        expression, setting = mention.expression, self._setting(mention)
        if (shift := expression.shift) and shift.amount and not shift.from_now:
            self._link_to_previous(mention, is_after=shift.amount > 0)
            if abs(shift.amount) * SECONDS[shift.unit] < setting.reference.length * 0.9:
                return  # two days after some day in 1990
        if not expression.names_a_day and setting.reference.length > DAY:
            return
        words = " ".join(self._structure.text[start:end] for start, end in mention.cues)
        time = resolve(expression, setting, words)
        kind = "heading" if mention.is_heading else "date" if time.anchored else "relative time"
        stated = StatedTime(time, expression.bound, Reason(kind, mention.cues), expression.lean)
        for event in mention.events:
            known = self.dates.of_events.get(event)
            if not known or known.reason.kind == "heading" or known.bound != stated.bound == "in":
                self.dates.of_events[event] = stated
        if mention.is_heading and not mention.events:
            self._date_section(mention, following, stated)
        self._advance(mention, time)

    def _advance(self, mention: Mention, time: ResolvedTime) -> None:
        expression = mention.expression
        sentence = self._structure.sentence_at(expression.start)
        if mention.is_heading and expression.day is not None:
            day = start_of_day(time.start)
            self._entry = replace(time, start=day, end=day + DAY)
        if mention.events or mention.is_heading:
            self._last, self._last_sentence = time, sentence
            self._is_last_a_year = expression.year is not None
        if self._moves_story(mention) and expression.bound in ("in", "after", "since"):
            self._story, self._story_sentence = time, sentence

    def _setting(self, mention: Mention) -> Setting:
        expression, structure = mention.expression, self._structure
        tense, sentence = tense_of(structure, mention), structure.sentence_at(expression.start)
        looks_back = any(is_flashback(structure.events[i]) for i in mention.events[:1])
        reference = self._reference(expression, sentence, tense > 0, looks_back)
        now = self._story if self._layout.is_long_story else self._now
        if self._entry and not mention.is_heading:
            now = self._entry
        elif not self._is_told_from_now or self._continues_a_year(expression, sentence):
            tense = 0
        # News tells a day in any order, a list often does, and a story seldom.
        max_step_back = (
            16 * HOUR if mention.is_heading else DAY if self._layout.is_news else 12 * HOUR
        )
        if self._layout.is_long_story and sentence - self._story_sentence > _MAX_SCENE_SENTENCES:
            max_step_back = 0
        return Setting(now, reference, tense, looks_back, max_step_back)

    def _reference(
        self, expression: TimeExpression, sentence: int, is_planned: bool, looks_back: bool
    ) -> ResolvedTime:
        """What "the next day" or "at noon" counts from: the story, or an aside just before it."""
        goes_forward = expression.shift is not None and expression.shift.amount > 0
        continues_aside = is_planned or (goes_forward and (looks_back or self._is_last_a_year))
        is_near = sentence - self._last_sentence <= (1 if continues_aside else 0)
        is_relative = expression.shift is not None or not expression.names_a_day
        reference = self._last if is_near and is_relative else self._story
        is_too_coarse = not expression.names_a_day and reference.length > DAY
        return self.dates.opening if is_too_coarse and self._layout.is_news else reference

    def _continues_a_year(self, expression: TimeExpression, sentence: int) -> bool:
        """As "in June" does right after "in March 1990", whatever the day of writing."""
        is_long_ago = self._now.start - self._story.end > 2 * YEAR
        is_near = sentence - self._story_sentence <= (0 if self._layout.is_news else 1)
        has_month = self._story.length < YEAR - DAY
        return expression.month is not None and is_near and is_long_ago and has_month

    def _moves_story(self, mention: Mention) -> bool:
        if mention.is_heading:
            return True
        shift = mention.expression.shift
        is_aside = mention.expression.counts_from_now or (shift and shift.amount < 0)
        if is_aside and self._layout.is_long_story:
            return False
        steps = list(filter(self._is_step, mention.events))
        if not steps:
            return False
        is_historic_present = self._structure.events[steps[0]].tense == "present"
        is_past = tense_of(self._structure, mention) < 0
        return is_past or (is_historic_present and not self._is_told_from_now)

    def _is_step(self, i: int) -> bool:
        structure = self._structure
        is_comment = self._layout.is_news and self._story_sentence >= 0 and structure.is_report(i)
        return structure.is_main(i) and not is_flashback(structure.events[i]) and not is_comment

    def _is_led_up_to(self, mention: Mention, time: ResolvedTime) -> bool:
        """Whether the undated events before this time lead up to it, or it is background."""
        if mention.is_heading:
            return True
        event, age = self._structure.events[mention.events[0]], self._now.start - time.end
        is_fronted = mention.expression.start < event.start
        is_origin = event.lemma in _ORIGINS or mention.expression.age is not None
        if is_origin and event.sentence and not is_fronted:
            return False
        if self._layout.is_news or age < RECENT:
            return age < RECENT
        return not mention.expression.counts_from_now or (is_fronted and age < YEAR)

    def _link_to_previous(self, mention: Mention, is_after: bool) -> None:
        for event in mention.events[:1]:
            previous = self._structure.previous_main.get(event)
            if previous is not None and (self._structure.is_main(event) or not is_after):
                reason = Reason("offset", mention.cues)
                self.dates.links.append(Link(event, previous, is_after, reason))

    def _date_section(
        self, heading: Mention, following: Mention | None, stated: StatedTime
    ) -> None:
        """A time on a line of its own dates the main events below it, up to the next time."""
        structure = self._structure
        end = following.expression.start if following else len(structure.text)
        first, last = structure.sentence_at(heading.expression.end), structure.sentence_at(end)
        if following is None or following.is_heading:
            last += 1
        for i in (i for sentence in range(first, last) for i in structure.in_sentence(sentence)):
            event = structure.events[i]
            if (
                heading.expression.end <= event.start < end
                and self._is_step(i)
                and not is_to_come(event)
            ):
                self.dates.of_events.setdefault(i, stated)
