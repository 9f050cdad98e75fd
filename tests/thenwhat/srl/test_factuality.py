"""Whether the text says that an event happened."""

import json

import pytest

import thenwhat
from tests.helpers import ROOT
from thenwhat.srl import load_labeller
from thenwhat.srl.score_events import score


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Al *ran*.", "actual"),
        ("Nora *ran*.", "actual"),
        ("Al *owns* a boat.", "state"),
        ("Al often *fished* there.", "habitual"),
        ("Al did not *run*.", "negated"),
        ("Nobody *ran*.", "negated"),
        ("Al nearly *fell*.", "negated"),
        ("Al left without *paying*.", "negated"),
        ("Al forgot to *pay*.", "negated"),
        ("Al never let Bo *run*.", "negated"),
        ("Al might *run*.", "modal"),
        ("Al could *hear* it.", "actual"),
        ("Al will *run*.", "future"),
        ("Al will pay when Bo *arrives*.", "future"),
        ("Al pays if he *wins*.", "hypothetical"),
        ("Al *pays* if he wins.", "hypothetical"),
        ("Had Al *won*, he would have paid.", "hypothetical"),
        ("Al hoped Bo *won*.", "hypothetical"),
        ("Al knew Bo *won*.", "actual"),
        ("Al did not know that Bo had *won*.", "actual"),
        ("Al tried to stop and *rest*.", "hypothetical"),
        ("Al began to *run*.", "actual"),
        ("Did Al *win*?", "question"),
        ("Who *won* the cup?", "question"),
        ("Did you meet the man who *won* the cup?", "actual"),
        ('"Did Al win?" Bo *asked*.', "actual"),
        ("*Shut* the gate.", "command"),
        ("Nobody saw the *crash*.", "actual"),
        ("Al prevented a *collision*.", "negated"),
        ("The *inspection* will start tomorrow.", "future"),
    ],
)
def test_the_marked_event_is(sentence, expected):
    events = thenwhat.events(sentence.replace("*", ""), nouns=True)
    [event] = (event for event in events if event.start == sentence.index("*"))
    assert event.factuality == expected
    assert event.happened is (expected in ("actual", "state", "habitual"))


@pytest.mark.slow
def test_the_rules_score_what_is_published(shared_data):
    measured = score(load_labeller(), shared_data, "test")
    published = json.loads((ROOT / "results" / "events.json").read_text())
    for corpus, name in (("uds", "did_not_happen"), ("litbank", "actual_verbs_and_nouns")):
        assert measured[corpus][name] == pytest.approx(published[corpus][name], abs=0.5)
    assert measured["timeset"] == pytest.approx(published["timeset"], abs=1)
