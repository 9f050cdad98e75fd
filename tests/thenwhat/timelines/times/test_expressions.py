from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenwhat.timelines.times.expressions import find_times
from thenwhat.timelines.times.resolution import Setting, assumed_day, resolve

TUESDAY = replace(assumed_day(2023, 7, 11), anchored=True)


def labels(text, tense=-1):
    return [resolve(time, Setting(TUESDAY, TUESDAY, tense), "").label for time in find_times(text)]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("at about 2 a.m. on Wednesday", "2023-07-05T02:00"),
        ("2026-03-04T09:55:00Z", "2026-03-04T09:55:00Z"),
        ("[04/Mar/2026:09:55:00 +0100]", "2026-03-04T08:55:00Z"),
        ("Mar  4 09:55:01 host", "2023-03-04T09:55:01"),
        ("at 08:00 UTC+1", "2023-07-11T07:00Z"),
        ("On Tuesday, August 30, he", "2022-08-30"),
        ("on Sept. 4, 2001.", "2001-09-04"),
        ("on the 3rd of May 1808", "1808-05-03"),
        ("on 4/5/68", "2068-04-05"),
        ("on 4.5.1990", "1990-05-04"),
        ("in March last year", "2022-03"),
        ("in the summer of 1969", "1969-06/1969-08"),
        ("in the late 1990s", "1997/1999"),
        ("in Q3 2021", "2021-07/2021-09"),
        ("the 2009 crash", "2009"),
        ("in 476.", "0476"),
        ("1931: born", "1931"),
        ("in 300 B.C.", "300 BC"),
        ("in the 5th century BC", "500 BC/401 BC"),
        ("at nine in the evening", "2023-07-11T21:00"),
        ("at a quarter to eight this morning", "2023-07-11T07:45"),
        ("yesterday at 5\N{NARROW NO-BREAK SPACE}PM", "2023-07-10T17:00"),
        ("the day before yesterday", "2023-07-09"),
        ("last Tuesday", "2023-07-04"),
        ("over the weekend", "2023-07-08/2023-07-09"),
        ("twenty-five years ago", "1998"),
        ("The week prior, he", "2023-07-03/2023-07-09"),
        ("we will leave in two days", "2023-07-13"),
    ],
)
def test_a_time_is_resolved(text, label):
    assert labels(text) == [label]


def test_tense_settles_which_monday():
    assert labels("on Monday") + labels("on Monday", tense=1) == ["2023-07-10", "2023-07-17"]


def test_one_date_shows_that_the_others_have_the_day_first():
    assert labels("on 13/04/2020 and 03/04/2020") == ["2020-04-13", "2020-04-03"]


@pytest.mark.parametrize(
    "text",
    [
        "Room 1984",
        "They won 3:1",
        "John 3:16",
        "won by 2000 votes",
        "in 1500 homes",
        "at 1600 Main Street",
        "for $1999",
        "version 2021.3.4",
        "he may march on",
        "Theresa May said",
        "every Monday",
        "the Sunday Times",
        "finished in two hours",
        "her last evening",
        "two days before the vote",
        "At 12 she moved",
        "on February 30, 2020",
    ],
)
def test_what_is_no_time_is_left_alone(text):
    assert labels(text) == []


WORDS = """0 1 12 31 99 476 1999 9999 23:59 0:00 1.5 1,000 ,. 1..2 2020-02-29 2020-13-45
    0000-01-01 13/13/13 am pm UTC+99 +1400 BC AD 0th 21st century billion half a and of the in on
    at last next that early late ago later years seconds months day night weekend May Feb Monday
    midnight summer age to quarter"""


@given(st.lists(st.sampled_from([*WORDS.split(), "\n"]), max_size=7), st.sampled_from([-1, 0, 1]))
def test_any_words_resolve_to_an_interval(words, tense):
    for expression in find_times(" ".join(words)):
        time = resolve(expression, Setting(TUESDAY, TUESDAY, tense), "")
        assert time.start < time.end
