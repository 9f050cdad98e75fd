"""The filters that keep events out of chains."""

import pyarrow as pa
import pytest

from storage import schemas
from tests.thenwhat.linking.marked_events import events_of, verbs
from thenwhat.linking import factuality
from thenwhat.linking.config import ChainConfig
from thenwhat.linking.filters import apply_filters, filters_for


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("[ARG0 Al] *ran*", None),
        ("[ARG0 Al] did [ARGM-NEG not] *run*", "negated"),
        ("[ARG0 Nobody] *ran*", "negated"),
        ("[ARG0 Nora] *ran*", None),
        ("[ARG0 Al] [ARGM-ADV nearly] *fell*", "negated"),
        ("[ARG0 Al] [ARGM-MOD might] *run*", "modal"),
        ("[ARG0 Al] [ARGM-MOD could] *hear* [ARG1 it]", None),
        (("[ARG0 Al] *left* [ARGM-MNR without paying]", "Al left without *paying*"), "negated"),
        (("[ARG0 Al] *pays* [ARGM-ADV if he wins]", "Al pays if he *wins*"), "hypothetical"),
        (("[ARG0 Al] *hoped* [ARG1 Bo won]", "Al hoped Bo *won*"), "hypothetical"),
        (("[ARG0 Al] *knew* [ARG1 Bo won]", "Al knew Bo *won*"), None),
        (("Al *tried* [ARG1 to stop and rest]", "Al tried to stop and *rest*"), "hypothetical"),
        (("Al *began* [ARG1 to run]", "Al began to *run*"), None),
        (("Al [ARGM-NEG never] *let* [ARG1 Bo run]", "Al never let Bo *run*"), "negated"),
    ],
)
def test_an_event_that_did_not_happen_is_labelled(sentence, expected):
    events = events_of(sentence)
    assert factuality.label(events[-1], events) == expected


@pytest.mark.parametrize("linking", ["shared-token", "protagonist"])
def test_a_chain_skips_an_event_that_did_not_happen(store, linking):
    story = "[ARG0 Al] *woke*. [ARG0 Al] [ARGM-NEG never] *ate*. [ARG0 Al] *left*"
    assert verbs(store, story, linking=linking) == {"woke ate left"}
    assert verbs(store, story, linking=linking, keep="happened") == {"woke left"}


def test_a_dropped_event_still_introduces_its_character(store):
    story = "[ARG0 Al] [ARGM-NEG never] *ate*. [ARG0 He] *left*. [ARG0 Al] *slept*"
    assert verbs(store, story, keep="happened") == {"left slept"}


def test_a_passage_whose_events_are_all_dropped_gives_no_chain(store):
    assert (
        verbs(store, "[ARG0 Nothing] *stirred*. [ARGM-NEG Never] *mind*", keep="happened") == set()
    )


def test_a_dropped_event_counts_once_under_the_first_filter_that_drops_it():
    sentences = "[ARG0 Al] [ARGM-NEG never] *ate*", "[ARG0 Al] *ran*", "[ARG0 Al] *ate* [ARG1 it]"
    events = pa.Table.from_pylist(events_of(*sentences), schemas.EVENTS)
    filters = filters_for(ChainConfig(keep="happened", max_words=2))
    is_kept, drops = apply_filters(events, filters)
    assert (is_kept, drops) == ([False, True, False], {"negated event": 1, "long event": 1})
    assert apply_filters(events, filters_for(ChainConfig())) == ([True] * 3, {})
