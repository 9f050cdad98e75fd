"""Timelines as one HTML page: a time axis beside the text, with links both ways."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from flows.report.rendering import render
from thenwhat.text import Offsets, encodable
from thenwhat.timelines.types import ResolvedTime, Timeline, TimelineEntry

_DAY = 86_400
_UNITS = {
    "year": 365.2425 * _DAY,
    "month": 30.44 * _DAY,
    "day": _DAY,
    "hour": 3600,
    "minute": 60,
    "second": 1,
}
_STATUSES = {
    "negated": "did not happen",
    "future": "still to come",
    "modal": "possible",
    "hypothetical": "hypothetical",
    "question": "asked",
    "command": "requested",
}
_ISO_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])(?:-(\d\d))?(?:T(.+))?")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# The scale is a dot plot: close dates are stacked in one column.
_COLUMNS, _MAX_LEVEL = 80, 5
_LABEL_COLUMNS = 14  # labels nearer than this would overlap


class _Piece(NamedTuple):
    """A run of a sentence's text that is marked alike."""

    text: str
    trigger_of: TimelineEntry | None
    cue_of: TimelineEntry | None  # the first that it places
    ends_trigger: bool


class _Sentence(NamedTuple):
    before: str  # the text since the previous sentence
    pieces: list[_Piece]


class _Step(NamedTuple):
    """The events that share a rank on the axis."""

    entries: list[TimelineEntry]
    elapsed: str  # since the previous dated step, in words

    @property
    def is_group(self) -> bool:
        return len(self.entries) > 1

    @property
    def is_simultaneous(self) -> bool:
        return all(entry.relation == "simultaneous" for entry in self.entries[1:])


class _Tick(NamedTuple):
    """A time on the scale that heads the page."""

    position: float  # from 0 to 1
    level: int  # how many dots it is stacked on
    entries: list[TimelineEntry]
    is_labelled: bool


def timeline_page(documents: Sequence[tuple[str, Timeline]], model: str | None = None) -> str:
    """Render each named timeline. `model` is the one that ordered them, if the user chose one."""
    shown = [
        {
            "name": name,
            "timeline": timeline,
            "ticks": _ticks(timeline),
            "steps": list(_steps(timeline)),
            "sentences": list(_sentences(timeline)),
        }
        for name, timeline in documents
    ]
    helpers = {
        "label_of": _label,
        "status_of": _status,
        "around_trigger": _around_trigger,
        "around_cues": _around_cues,
    }
    return encodable(render("timeline.html", documents=shown, model=model, **helpers))


def _label(time: ResolvedTime) -> str:
    """A time's label, with an ISO date in words: "12 Mar 2025 02:00"."""
    if not (iso := _ISO_DATE.fullmatch(time.label)):
        return time.label
    year, month, day, clock = iso.groups("")
    return f"{day.lstrip('0')} {_MONTHS[int(month) - 1]} {year} {clock}".strip()


def _around_trigger(entry: TimelineEntry) -> list[str]:
    """An event's text before its trigger, and if the trigger is in it, that and the rest."""
    trigger = re.escape(entry.event.predicate)
    return re.split(rf"(?<!\w)({trigger})(?!\w)", entry.event.text, maxsplit=1)


def _around_cues(entry: TimelineEntry) -> list[str]:
    """A reason before the cues that it quotes, and if it quotes any, those and the rest."""
    return re.split('"(.+?)"', entry.reason, maxsplit=1) if entry.cues else [entry.reason]


def _status(entry: TimelineEntry) -> str:
    """Why an event is not shown as having happened, or nothing if it did."""
    if entry.happened:
        return ""
    return _STATUSES.get(entry.event.factuality or "", "not stated as fact")


def _steps(timeline: Timeline) -> Iterator[_Step]:
    previous = None
    for _, group in groupby(timeline, lambda entry: entry.rank):
        entries = list(group)
        time = next((entry.time for entry in entries if entry.time), None)
        yield _Step(entries, _elapsed(previous, time) if previous and time else "")
        previous = time


def _elapsed(earlier: ResolvedTime, later: ResolvedTime) -> str:
    """The time between two dates, in a unit no finer than the vaguer of them."""
    if not (earlier.anchored and later.anchored) or later.start < earlier.end:
        return ""
    seconds = later.start - earlier.start
    precision = max(time.end - time.start for time in (earlier, later))
    for unit, length in _UNITS.items():
        if precision > 1.1 * length:
            break
        if seconds >= 2 * length or precision > 0.9 * length:
            count = round(seconds / length)
            return f"{count:,} {unit}{'' if count == 1 else 's'} later"
    return ""


def _ticks(timeline: Timeline) -> list[_Tick]:
    """The events that are on the calendar, to scale, if they have two dates or more."""
    by_start: dict[float, list[TimelineEntry]] = {}
    for entry in timeline:
        if entry.time and entry.time.anchored:
            by_start.setdefault(entry.time.start, []).append(entry)
    if len(starts := sorted(by_start)) < 2:
        return []
    span = starts[-1] - starts[0]
    ticks, last_labelled = [], -_LABEL_COLUMNS
    for column, stack in groupby(
        starts, lambda start: round(_COLUMNS * (start - starts[0]) / span)
    ):
        for level, start in enumerate(stack):
            has_room = last_labelled + _LABEL_COLUMNS <= column <= _COLUMNS - _LABEL_COLUMNS
            last_labelled = column if has_room else last_labelled
            is_labelled = has_room or start == starts[-1]
            ticks.append(
                _Tick(column / _COLUMNS, min(level, _MAX_LEVEL), by_start[start], is_labelled)
            )
    return ticks


def _sentences(timeline: Timeline) -> Iterator[_Sentence]:
    narrative = timeline.narrative
    text = re.sub(r"[^\S\n]", " ", narrative.text)  # a page cannot show a form feed
    triggers = _by_offset([((entry.event.start, entry.event.end), entry) for entry in timeline])
    cues = _by_offset([(cue, entry) for entry in timeline for cue in entry.cues])

    def marks_at(offset: int) -> tuple[int | None, int | None]:
        return triggers.get(offset), cues.get(offset)

    def piece(start: int, end: int) -> _Piece:
        trigger, cue = (None if place is None else timeline[place] for place in marks_at(start))
        return _Piece(text[start:end], trigger, cue, triggers.get(end) != triggers.get(start))

    cursor = 0
    for first, last in narrative.sentences:
        edges = [next(run) for _, run in groupby(range(first, last), marks_at)]
        yield _Sentence(text[cursor:first], [piece(*span) for span in pairwise([*edges, last])])
        cursor = last


def _by_offset(spans: Sequence[tuple[Offsets, TimelineEntry]]) -> dict[int, int]:
    """For each character in a span, the place of its entry. The earliest wins an overlap."""
    return {offset: entry.place for span, entry in reversed(spans) for offset in range(*span)}
