"""Made-up events that only their times put in order, by TemporalBART's appendix F."""

import random

from thenwhat.benchmarks.benchmark import Story
from thenwhat.event import Event

_EXAMPLES = 100
# The paper's figure 9.
_DAILY = [
    Event("went", "Durer went to a supermarket"),
    Event("bought", "Durer bought a book at a shop"),
    Event("took", "Durer took a photo in front of a museum"),
]
_DEATHS = [Event("died", f"{name} died") for name in ("Mary", "John", "Alice")]

# Spelt out, as `calendar` would follow the machine's language.
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_CLOCK = [(hour, minute) for hour in range(24) for minute in range(60)]

# Every time of each kind, the earliest first.
_TIMES = {
    "year": [f"in {year}" for year in range(1000, 2100)],
    "month": [f"in {month}" for month in _MONTHS.split()],
    "weekday": [f"on {day}" for day in _WEEKDAYS.split()],
    "24-hour": [f"at {hour}:{minute:02}" for hour, minute in _CLOCK],
    "12-hour": [
        f"at {hour % 12 or 12}:{minute:02} {'am' if hour < 12 else 'pm'}" for hour, minute in _CLOCK
    ],
}
KINDS = tuple(_TIMES)


def stories() -> list[Story]:
    return [_story(kind, number) for kind in KINDS for number in range(_EXAMPLES)]


def _story(kind: str, number: int) -> Story:
    name, times = f"{kind}-{number}", _TIMES[kind]
    chance = random.Random(f"timex {name}")
    # Any event may get the earliest time, so that only the times give the order away.
    events = chance.sample(_DEATHS if kind == "year" else _DAILY, 3)
    moments = sorted(chance.sample(range(len(times)), 3))
    chain = [
        Event(event.predicate, f"{event.text} {times[moment]}")
        for event, moment in zip(events, moments, strict=True)
    ]
    return Story(name, " ".join(f"{event.text}." for event in chain), [chain])
