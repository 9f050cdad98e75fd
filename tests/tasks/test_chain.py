import itertools
import random

import pytest

from storage import schemas
from tasks.chain import chain_shard
from tasks.config import ChainConfig


def chains(store, *passages, **settings):
    """Each passage is a list of events, each (sentence, the text of its argument)."""
    rows = [
        {
            "doc_id": f"d{number}",
            "source_id": "s",
            "event": at,
            "sentence": sentence,
            "predicate": "saw",
            "text": f"saw {argument}",
            "arguments": [{"role": "ARG1", "text": argument}],
        }
        for number, events in enumerate(passages)
        for at, (sentence, argument) in enumerate(events)
    ]
    [shard] = store.write_rows(rows, schemas.EVENTS)
    output = chain_shard(store, shard, ChainConfig(**settings))
    found = store.read_rows(output.files.get("chains", []))
    return sorted([event["event"] for event in chain["events"]] for chain in found)


def test_links_are_pairwise_so_the_entity_may_change(store):
    events = [(0, "Zoë"), (1, "ZOË's kite"), (2, "rain"), (3, "the kite")]
    assert chains(store, events) == [[0, 1, 3]]


def test_stopwords_verbs_and_shared_sentences_link_nothing(store):
    assert chains(store, [(0, "her and the cat"), (0, "the cat"), (1, "her and the dog")]) == []


def test_passages_do_not_mix(store):
    assert chains(store, [(0, "Ann")], [(0, "rain"), (1, "Ann")]) == []


def test_paths_branch_but_take_no_shortcut(store):
    assert chains(store, [(0, "Ann cat"), (1, "Ann"), (2, "cat")]) == [[0, 1], [0, 2]]
    assert chains(store, [(0, "Ann cat"), (1, "Ann"), (2, "Ann cat")]) == [[0, 1, 2]]


def test_a_long_path_is_cut_with_no_link_lost(store):
    events = [(sentence, "Ann") for sentence in range(8)]
    assert chains(store, events, max_events=4) == [[0, 1, 2, 3], [3, 4, 5, 6], [6, 7]]


def test_paths_do_not_grow_exponentially(store):
    events = [(sentence, "Ann") for sentence in range(100) for _ in range(3)]
    found = chains(store, events)
    assert len(found) <= 4 * len(events)
    assert {events[at][0] for chain in found for at in chain} == set(range(100))


def test_copies_of_a_passage_keep_the_same_chains(store):
    events = [(sentence, "Ann") for sentence in range(5) for _ in range(2)]
    assert chains(store, events, events) == sorted(chains(store, events) * 2)


@pytest.mark.parametrize("seed", range(8))
def test_every_chain_obeys_the_rule(store, seed):
    chance = random.Random(seed)
    words = ["ann", "bob", "cat", "dog", "egg", "the", "her"]
    sentences = sorted(chance.choices(range(12), k=20))
    events = [(sentence, " ".join(chance.sample(words, 2))) for sentence in sentences]
    found = chains(store, events, max_events=5)
    assert len({tuple(chain) for chain in found}) == len(found) > 0
    for chain in found:
        assert 2 <= len(chain) <= 5
        for (first, a), (second, b) in itertools.pairwise(events[at] for at in chain):
            assert first < second
            assert set(a.split()) & set(b.split()) - {"the", "her"}
