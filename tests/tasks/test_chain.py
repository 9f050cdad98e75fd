import itertools
import random
import re
from collections import Counter
from contextlib import contextmanager

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from storage import artifacts, schemas, views
from storage.records import Output
from storage.runs import RunRecord, StageRecord
from tasks.chain import chain as chain_task
from tasks.chain import chain_shard
from tasks.config import RetryConfig
from tasks.runtime.cluster import Cluster
from tasks.runtime.run import Run
from tests.helpers import plain_events, publish
from thenwhat.errors import InputError
from thenwhat.linking.config import ChainConfig
from thenwhat.linking.words import words_of


def chains(store, *passages, **settings):
    """Each passage is a list of events, each (sentence, the text of its argument)."""
    rows = [
        {
            "doc_id": f"d{number}",
            "source_id": "s",
            "event": i,
            "sentence": sentence,
            "predicate": "saw",
            "text": f"saw {argument}",
            "arguments": [{"role": "ARG1", "text": argument}],
        }
        for number, events in enumerate(passages)
        for i, (sentence, argument) in enumerate(events)
    ]
    [shard] = store.write_rows(rows, schemas.EVENTS)
    output = chain_shard(store, shard, ChainConfig(**settings))
    result = store.read_rows(output.files.get("chains", []))
    return sorted([event["event"] for event in chain["events"]] for chain in result)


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
    result = chains(store, events)
    assert len(result) <= 4 * len(events)
    assert {events[i][0] for chain in result for i in chain} == set(range(100))


def test_copies_of_a_passage_keep_the_same_chains(store):
    events = [(sentence, "Ann") for sentence in range(5) for _ in range(2)]
    assert chains(store, events, events) == sorted(chains(store, events) * 2)


@pytest.mark.parametrize("seed", range(8))
def test_every_chain_obeys_the_rule(store, seed):
    rng = random.Random(seed)
    words = ["ann", "bob", "cat", "dog", "egg", "the", "her"]
    sentences = sorted(rng.choices(range(12), k=20))
    events = [(sentence, " ".join(rng.sample(words, 2))) for sentence in sentences]
    result = chains(store, events, max_events=5)
    assert len({tuple(chain) for chain in result}) == len(result) > 0
    for chain in result:
        assert 2 <= len(chain) <= 5
        for (first, a), (second, b) in itertools.pairwise(events[i] for i in chain):
            assert first < second
            assert set(a.split()) & set(b.split()) - {"the", "her"}


def test_long_chains_with_many_branches_stay_bounded(store):
    events = [(sentence, "Ann") for sentence in range(60) for _ in range(3)]
    result = chains(store, events, max_events=30, max_branches=3)
    assert max(map(len, result)) == 30
    assert max(Counter(chain[0] for chain in result).values()) <= 4


def test_too_many_paths_are_an_error_that_names_the_passage(store, monkeypatch):
    @contextmanager
    def cramped(*arguments, connect=views.connect, **options):
        with connect(*arguments, **options) as connection:
            yield connection.execute("SET memory_limit = '1MB'")

    monkeypatch.setattr(views, "connect", cramped)
    with pytest.raises(InputError, match="passage d1 do not fit"):
        chains(store, [(0, "Ann")], [(i // 3, "Ann") for i in range(3000)])


def test_events_without_arguments_or_words_give_no_chain(store):
    assert chains(store, [(0, ""), (1, "-- !"), (2, "🎈")]) == []


@given(st.lists(st.text(st.sampled_from("aB9 \t\n'-é_Σ漢.🎈\xa0"), max_size=20), max_size=6))
def test_words_are_the_runs_of_letters_and_digits(texts):
    words = words_of(pa.array(texts, pa.string()))
    result = zip(words.text_index, words.vocabulary.take(words.ids).to_pylist(), strict=True)
    assert list(result) == [
        (i, "".join(map(str.lower, word)))
        for i, text in enumerate(texts)
        for word in re.findall(r"[^\W_]+", text)
    ]


def chain_stage(store, documents, events):
    record = RunRecord(
        id="r", corpus=[], data=None, config={}, stages=[StageRecord(stage="chain")], commit=None
    )
    run = Run(store, record, Cluster(store, None, None), RetryConfig())
    return chain_task.__wrapped__(run, documents, events, ChainConfig())


def test_ready_chains_alone_are_a_corpus(store):
    ready = [
        {"chain_id": f"d{n}:0", "doc_id": f"d{n}", "length": n, "events": plain_events(*"abc"[:n])}
        for n in (2, 3)
    ]
    no_events = artifacts.publish(store, artifacts.ArtifactKey("extract", 1), Output(), 0)
    manifest = chain_stage(store, publish(store, "ready_chains", ready, schemas.CHAINS), no_events)
    assert [row["chain_id"] for row in store.read_rows(manifest.files["chains"])] == [
        "d2:0",
        "d3:0",
    ]
    assert manifest.counts == {"chains": 2, "of 3 or more events": 1, "ready-made": 2}
    with pytest.raises(InputError, match="yields no chain"):
        chain_stage(store, publish(store, "documents", [], schemas.DOCUMENTS), no_events)
