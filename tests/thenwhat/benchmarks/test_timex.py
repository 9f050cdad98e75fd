from collections import Counter
from datetime import datetime
from time import strptime

import pytest

from thenwhat.benchmarks import timex

LAYOUTS = {"year": "%Y", "month": "%B", "weekday": "%A", "24-hour": "%H:%M", "12-hour": "%I:%M %p"}


def moment(kind, text):
    words = text.split()[-len(LAYOUTS[kind].split()) :]
    if kind == "weekday":
        return strptime(words[0], "%A").tm_wday
    return datetime.strptime(" ".join(words), LAYOUTS[kind])


@pytest.mark.parametrize("kind", timex.KINDS)
def test_only_the_times_give_the_order(kind):
    stories = [story for story in timex.stories() if story.id.startswith(kind)]
    assert [story.id for story in stories] == [f"{kind}-{number}" for number in range(100)]
    chains = [chain for story in stories for chain in story.chains]
    for chain in chains:
        first, second, third = (moment(kind, event.text) for event in chain)
        assert first < second < third
    openers = Counter(tuple(chain[0].text.split()[:2]) for chain in chains)
    assert list(openers.values()) == pytest.approx([33] * 3, abs=14)


def test_the_examples_are_seeded():
    assert timex.stories() == timex.stories()
