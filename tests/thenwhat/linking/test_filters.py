"""The filters that keep events out of chains."""

import pyarrow as pa
import pytest

from storage import schemas
from tests.thenwhat.linking.marked_events import events_of, verbs
from thenwhat.linking.config import ChainConfig
from thenwhat.linking.filters import apply_filters, filters_for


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
