import datetime
import re
from itertools import pairwise
from pathlib import Path

import pytest

import thenwhat
from thenwhat.timelines.build import build_timeline, rule_pairs
from thenwhat.timelines.types import Evidence

LINES = Path(__file__).with_name("orders.txt").read_text("utf-8").splitlines()
CASES = [line.replace("\\n", "\n") for line in LINES if line and not line.startswith("# ")]
NEWS = """Bridge closes after crash
Tuesday, March 5, 2024

A lorry hit the bridge on Sunday, the council said yesterday. Nobody died.

Engineers built it in 1931. Inspectors will visit on Friday."""


def by_predicate(text, **options):
    return {entry.event.predicate: entry for entry in thenwhat.timeline(text, **options)}


@pytest.mark.parametrize(("text", "order"), list(zip(CASES[::2], CASES[1::2], strict=True)))
def test_events_are_in_their_order(text, order):
    ranks = {entry.event.start: entry.rank for entry in thenwhat.timeline(text)}
    expected = [ranks[re.search(rf"\b{word}\b", text).start()] for word in order.split()]
    assert all(earlier < later for earlier, later in pairwise(expected))


def test_a_dateline_anchors_the_times_and_a_given_date_overrules_it():
    entries = by_predicate(NEWS)
    times = [entries[verb].time.label for verb in ("built", "hit", "said", "visit")]
    assert times == ["1931", "2024-03-03", "2024-03-04", "2024-03-08"]
    assert by_predicate(NEWS, date=datetime.date(2001, 1, 1))["said"].time.label == "2000-12-31"


def test_with_no_date_a_relative_time_is_on_no_calendar():
    timeline = thenwhat.timeline("Al left yesterday. He will return on Monday.")
    assert timeline.date is None
    assert [(e.time.label, e.time.anchored) for e in timeline] == [
        ("yesterday", False),
        ("on Monday", False),
    ]


def test_each_entry_has_its_reason_with_the_words_that_show_it():
    text = "Kim cried after she fell. She had slipped. Lu laughed. He married in 1990."
    entries = by_predicate(text)
    shown = {
        verb: (e.evidence, [text[slice(*cue)] for cue in e.cues]) for verb, e in entries.items()
    }
    assert shown == {
        "cried": ("connectives", ["after"]),
        "fell": ("connectives", ["after"]),
        "slipped": ("tense", ["had"]),
        "laughed": (None, []),
        "married": ("times", ["in 1990"]),
    }
    assert entries["fell"].reason == 'connective "after": before "cried"'
    assert all(0.5 < entry.confidence < 1 for entry in entries.values())


@pytest.mark.parametrize(
    ("text", "relation"),
    [
        ("Al sang while Bo cooked.", "simultaneous"),
        ("Al left at 9:15 am. Bo arrived at 9:15 am.", "simultaneous"),
        ("Al left in 1990. Bo arrived in 1990.", "unordered"),
        ("Al left in 1990. Bo arrived in 1991.", "after"),
    ],
)
def test_level_events_share_a_rank_but_not_a_place(text, relation):
    first, second = thenwhat.timeline(text)
    assert (first.place, second.place, second.relation) == (0, 1, relation)
    assert (first.rank == second.rank) == (relation != "after")


def test_what_is_denied_supposed_or_to_come_has_not_happened():
    entries = by_predicate("Al did not pay. He left. If he returns, we will shout.")
    assert [verb for verb, entry in entries.items() if entry.happened] == ["left"]


@pytest.mark.parametrize(
    "flashback", ["Ten years earlier she had buried a box.", "Before the wedding she buried a box."]
)
def test_a_flashback_is_found_200_events_back(flashback):
    text = "Rain spoiled the wedding. " + "She walked. She rested. " * 100 + flashback
    timeline = thenwhat.timeline(text)
    order = [entry.event.predicate for entry in timeline if entry.event.pos == "verb"]
    assert order.index("buried") < order.index("walked") and order[-2:] == ["walked", "rested"]


def test_with_no_evidence_the_order_is_the_texts():
    narrative = thenwhat.timeline(NEWS).narrative
    assert build_timeline(narrative, evidence=()).order == list(range(len(narrative.events)))
    assert {e.evidence for e in build_timeline(narrative, evidence=[Evidence.TIMES])} == {
        None,
        "times",
    }


def test_the_rules_label_pairs_with_their_cues():
    text = "Kim left after she ate."
    [pair] = rule_pairs(thenwhat.timeline(text).narrative)
    assert (pair.earlier, pair.later, text[slice(*pair.cues[0])]) == (1, 0, "after")


def test_bad_input_is_refused_and_no_event_is_noted():
    assert thenwhat.timeline(" ").notes == ["No event was found."]
    with pytest.raises(thenwhat.InputError, match="one string"):
        thenwhat.timeline(["Al left."])
    for date in ("2024", "2024-02-30", "", 20240301):
        with pytest.raises(thenwhat.InputError, match="needs a year, a month and a day"):
            thenwhat.timeline("Al left.", date=date)


def test_a_long_story_goes_forward_through_its_hours_and_days():
    filler = "She walked. " * 20
    scenes = ["At six o'clock she woke. ", "At four o'clock she ate. ", "On Friday she sang. "]
    scenes += ["The town is cold in January. ", "On Thursday she danced. "]
    timeline = thenwhat.timeline(filler.join(scenes))
    assert timeline.order == list(range(len(timeline)))
