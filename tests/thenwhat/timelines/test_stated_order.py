import subprocess
import sys

import pytest

import thenwhat
from thenwhat.protocols import Ordering
from thenwhat.timelines.stated_order import reordered, stated_precedence


@pytest.fixture(scope="module")
def model():
    return thenwhat.load()


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("in 1703", "in 1988"),
        ("in 44 BC", "in AD 9"),
        ("on 2 June 2001", "on 2001-06-03"),
        ("in April", "in October"),
        ("on Tuesday", "on Sunday"),
        ("at 11:40 am", "at 12:05 pm"),
        ("at 12:10 am", "at 1 am"),
        ("at dawn", "at noon"),
        ("that night", "the next morning"),
        ("on Monday at 9 pm", "on Tuesday at 8 am"),
        ("last month", "three days ago"),
        ("last Saturday", "this afternoon"),
        ("today", "next week"),
        ("in 1999", "yesterday"),
        ("before 1950", "in 1950"),
        ("at the age of 9", "at the age of 40"),
    ],
)
def test_order_follows_the_times_whatever_the_events_and_the_input(model, earlier, later):
    for first, second in [("ate the pie", "baked a pie"), ("baked a pie", "ate the pie")]:
        events = [f"Bo {first} {earlier}", f"Bo {second} {later}"]
        assert [result.order for result in model.order_many([events, events[::-1]])] == [
            [0, 1],
            [1, 0],
        ]


@pytest.mark.parametrize(
    "events",
    [
        ["Bo left in 1990", "Bo ate at 9 pm"],
        ["Bo left in 1990", "Bo ate in May 1990"],
        ["Bo left last Friday", "Bo ate three days ago"],
        ["Bo left in 1990", "Bo bought a 1965 Mustang"],
        ["Bo left in 1990", "Bo sold the house that he built in 1950"],
        ["Bo left Room 2010", "Bo entered Room 1990"],
    ],
)
def test_times_that_settle_nothing_leave_the_order_to_the_model(events):
    assert stated_precedence(events) is None


def test_a_stated_pair_is_certain_and_no_neighbours_are_likelier_reversed(model):
    events = ["Bo ate the pie in 1990", "Bo baked a pie in 1995", "Bo washed the plate"]
    bare, result = thenwhat.load(stated_times=False).order(events), model.order(iter(events))
    assert bare.order.index(1) < bare.order.index(0)
    assert result.order.index(0) < result.order.index(1) and min(result.confidences) >= 0.5
    assert len(result.confidences) == 2 and model.order(events[:2]).confidences == [1]


def test_without_confidences_undated_events_keep_their_places():
    precedence = stated_precedence(["Bo ate in 1990", "Bo baked in 1995", "Bo washed up"])
    assert reordered(Ordering([1, 2, 0]), precedence).order == [0, 2, 1]


def test_insert_gives_no_probability_to_a_place_that_the_times_forbid(model):
    events = ["Bo left in 1980", "Bo wept", "Bo came back in 2000"]
    result = model.insert(events, "Bo was born in 1990")
    assert [probability > 0 for probability in result.probabilities] == [False, True, True, False]
    assert sum(result.probabilities) == pytest.approx(1)


def test_the_best_orders_start_with_those_that_the_times_allow(tiny_model):
    model = thenwhat.load(tiny_model)
    for years, expected in [((1990, 1980, 1970), [2, 1, 0]), ((1970, 1980, 1990), [0, 1, 2])]:
        events = [
            f"Bo {verb} in {year}" for verb, year in zip(["ate", "ran", "sat"], years, strict=True)
        ]
        assert model.rank(events, top=2)[0].order == expected


def test_times_need_no_torch():
    code = "import sys, thenwhat; thenwhat.load().order(['a in 1990', 'b in 1980'])"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)
