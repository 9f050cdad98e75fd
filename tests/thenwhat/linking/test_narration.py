from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.thenwhat.linking.marked_events import chained, events_of


def narrated(store, *sentences, **config):
    chains, _ = chained(store, events_of(*sentences), linking="narration", **config)
    return [[event["predicate"] for event in chain["events"]] for chain in chains]


@pytest.mark.parametrize(
    ("connective", "expected"),
    [
        ("after", "woke ate"),
        ("soon after", "woke ate"),
        ("when", "woke ate"),
        ("because", "woke ate"),
        ("before", "ate woke"),
        ("until", "ate woke"),
        ("while", "ate"),
    ],
)
def test_a_connective_decides_on_either_side_of_its_verb(store, connective, expected):
    clause = f"[ARGM-TMP {connective} she woke]"
    last = f"[ARG0 Mia] *ate* {clause}", f"Mia ate {connective} [ARG0 she] *woke*"
    first = f"{connective} [ARG0 she] *woke* Mia ate", f"{clause} [ARG0 Mia] *ate*"
    for sentence in (last, first):
        assert narrated(store, sentence, "[ARG0 Al] *left*") == [[*expected.split(), "left"]]


def test_an_aim_follows_and_what_is_only_known_has_no_place(store):
    aim = "[ARG0 Mia] *left* [ARGM-PRP to shop]", "[ARG0 Mia] left to *shop*"
    knowing = "[ARG0 Al] *knew* [ARG1 she lied]", "Al knew [ARG0 she] *lied*"
    assert narrated(store, aim, knowing) == [["left", "shop", "knew"]]
    assert narrated(store, aim, knowing, keep="happened") == [["left", "knew"]]


@pytest.mark.parametrize("linking", ["narration", "protagonist"])
def test_a_chain_skips_a_long_event(store, linking):
    events = events_of("[ARG0 Mia] *woke*", "[ARG0 Mia] *ate* [ARG1 an egg]", "[ARG0 Mia] *left*")
    [chain], output = chained(store, events, linking=linking, max_words=3)
    assert [event["predicate"] for event in chain["events"]] == ["woke", "left"]
    assert output.drops["long event"] == 1


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(2, 30), st.integers(3, 8))
def test_one_partition_puts_each_event_in_one_chain_in_its_order(store, count, max_events):
    verbs = [f"v{number:02}" for number in range(count)]
    chains = narrated(
        store, *(f"*{verb}*" for verb in verbs), max_events=max_events, max_per_start=1
    )
    assert Counter(verb for chain in chains for verb in chain) == Counter(verbs)
    assert all(chain == sorted(chain) and len(chain) <= max_events for chain in chains)
