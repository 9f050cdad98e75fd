import html
import re

import pytest

from flows.report.timeline import timeline_page
from thenwhat.timelines.types import Evidence, Narrative, ResolvedTime, Timeline, TimelineEntry
from thenwhat.types import Event

DAY = 86_400
YEAR = 365 * DAY
TEXT = "Bo <b>sang</b> in 1980 & Al danced. They had met in 1970. Cy never came."


def span(words):
    return TEXT.index(words), TEXT.index(words) + len(words)


def timeline_of(*rows):
    """Each row is a trigger, and what differs from an undated event that follows the last."""
    entries = []
    for place, (word, fields) in enumerate(rows):
        start, end = span(word)
        sentence, factuality = TEXT[:start].count("."), "negated" if word == "came" else "actual"
        event = Event(word, f"<i>{word}", (), sentence, start, end, factuality=factuality)
        defaults = {"rank": place, "relation": "after", "time": None, "confidence": 0.9}
        defaults |= {"evidence": None, "reason": "<u>why", "cues": (), "happened": True}
        entries.append(TimelineEntry(event, place, place, **defaults | fields))
    sentences = [match.span() for match in re.finditer(r"\S[^.]*\.", TEXT)]
    return Timeline(Narrative(TEXT, sentences, [entry.event for entry in entries]), entries)


def page_of(*rows):
    return timeline_page([("<s>name", timeline_of(*rows))]).partition("<body>")[2]


def year(number):
    time = ResolvedTime(str(number), (number - 1970) * YEAR, (number - 1969) * YEAR)
    return {"time": time, "evidence": Evidence.TIMES, "cues": (span(str(number)),)}


def test_the_text_stays_whole_and_stays_text_however_its_marks_overlap():
    cues = (span("had met"), span("danced. They"), span("<b>sa"))
    page = page_of(("met", {"evidence": Evidence.TENSE, "cues": cues}), ("sang", year(1980)))
    shown = re.sub(r"<sup>\d+</sup>|<[^>]+>", "", page.partition('<div class="text">')[2])
    assert html.unescape(shown).strip() == TEXT
    assert not re.search("<[siu]>|<b>[a-z]", page)
    assert re.findall(r"<sup>(\d+)", page) == ["2", "1"]
    assert set(re.findall('href="#(.*?)"', page)) <= set(re.findall('id="(.*?)"', page))


def test_dated_events_are_on_a_scale_and_their_cues_lead_to_them():
    page = page_of(("met", year(1970)), ("sang", year(1980)))
    assert re.findall(r'href="#(\S+)" style="left: (\S+)%;', page) == [
        ("event-1-1", "0.00"),
        ("event-1-2", "100.00"),
    ]
    assert '<a href="#event-1-2"><mark class="times">1980</mark></a>' in page


@pytest.mark.parametrize(
    ("start", "length", "anchored", "elapsed"),
    [
        (10 * YEAR, YEAR, True, ["10 years later"]),
        (YEAR, YEAR, True, ["1 year later"]),
        (3 * DAY, DAY, True, ["3 days later"]),
        (5400, 60, True, ["90 minutes later"]),
        (20 * YEAR, 10 * YEAR, True, []),  # decades are too vague to count years between
        (0, DAY, True, []),
        (3 * DAY, DAY, False, []),
    ],
)
def test_elapsed_time_is_no_more_exact_than_the_dates(start, length, anchored, elapsed):
    first, second = (ResolvedTime("then", time, time + length, anchored) for time in (0, start))
    page = page_of(("met", {"time": first}), ("sang", {"time": second}))
    assert re.findall('"elapsed">(.*?)<', page) == elapsed


@pytest.mark.parametrize(
    ("relation", "heading"),
    [("simultaneous", "At the same time"), ("unordered", "In no known order")],
)
def test_events_that_share_a_rank_are_grouped(relation, heading):
    page = page_of(("met", {}), ("sang", {}), ("danced", {"rank": 1, "relation": relation}))
    assert re.findall('"heading">(.*?)<', page) == [heading]
    assert page.count('<li class="step') == 2


def test_an_event_that_did_not_happen_is_marked_on_the_axis_and_in_the_text():
    page = page_of(("met", {}), ("came", {"happened": False}))
    assert page.count("entry unreal") == page.count("trigger unreal") == 1
    assert re.findall('"tag">(.*?)<', page) == ["did not happen"]


@pytest.mark.parametrize(
    ("label", "shown"),
    [("2026-03-04T09:55", "4 Mar 2026 09:55"), ("2026-11", "Nov 2026"), ("300 BC", "300 BC")],
)
def test_iso_dates_are_shown_in_words(label, shown):
    page = page_of(("met", {"time": ResolvedTime(label, 0, DAY)}))
    assert re.findall('"when">(.*?)<', page) == [shown]


def test_a_reason_highlights_the_cue_that_it_quotes():
    fields = year(1970) | {"reason": 'stated time "<1970>": before "sang"'}
    reason = 'stated time <mark class="times">&lt;1970&gt;</mark>: before &#34;sang&#34;'
    assert reason in page_of(("met", fields))
