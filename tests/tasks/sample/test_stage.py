import csv
import math
import re
from collections import Counter
from functools import partial
from operator import itemgetter
from types import SimpleNamespace

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from storage import schemas
from storage.records import Output
from tasks.config import SampleConfig
from tasks.sample import draw
from tasks.sample.decontamination import near_copies
from tasks.sample.noising import training_examples
from tasks.sample.stage import PACKAGED_CHAINS, draw_examples, too_small
from tests.helpers import plain_events, publish
from thenwhat.benchmarks import caters
from thenwhat.errors import InputError

STORY = (
    "Ida kept six hens behind the mill. A fox dug under the wire one night. "
    "Ida heard the noise and ran outside. The fox fled into the barley. She mended the wire."
)


def published(store, chains, passages=()):
    """`chains` are (source, passage, the texts of its events)."""
    rows = {
        "chains": [
            {
                "chain_id": f"{doc}:{i}",
                "doc_id": doc,
                "source_id": source,
                "length": len(texts),
                "events": plain_events(*texts),
            }
            for i, (source, doc, texts) in enumerate(chains)
        ],
        "documents": [{"doc_id": doc, "text": text} for doc, text in passages],
        "stories": [{"benchmark": "caters", "doc_id": "story", "text": STORY}],
    }
    return {n: publish(store, n, rows[n], getattr(schemas, n.upper())) for n in rows}


def sampled(store, chains, passages=(), table="documents", /, mixed_in=None, **settings):
    """The training examples, all those of the held-out sources, and the output."""
    inputs = published(store, chains, passages)
    inputs["documents"].files[table] = inputs["documents"].files.pop("documents")
    output = draw_examples(store, inputs, SampleConfig(**settings), mixed_in)
    held_out = output.files["validation"] + output.files["held-out"]
    return [*store.read_rows(output.files["train"])], [*store.read_rows(held_out)], output


def books(count, passages=3):
    return [
        (f"b{book}", f"b{book}-{i}", [f"{book} {i} {verb}" for verb in ("woke", "ate", "slept")])
        for book in range(count)
        for i in range(passages)
    ]


def sources(examples):
    return {example["doc_id"].split("-")[0] for example in examples}


def test_splits_are_by_source_and_stay_as_the_corpus_grows(store):
    train, held_out, _ = sampled(store, books(100), held_out_share=0.2)
    assert not sources(train) & sources(held_out)
    assert 10 <= len(sources(held_out)) <= 30
    _, later, _ = sampled(store, books(150), held_out_share=0.2)
    assert sources(later) & sources(train + held_out) == sources(held_out)


@pytest.mark.parametrize(("count", "expected"), [(1, (1, 0)), (2, (1, 1))])
@pytest.mark.parametrize("share", [0.0001, 0.9999])
def test_a_tiny_corpus_still_trains(store, count, expected, share):
    train, held_out, _ = sampled(store, books(count), held_out_share=share)
    assert (len(sources(train)), len(sources(held_out))) == expected


def test_two_shuffles_with_deletion_in_training_only(store):
    train, held_out, _ = sampled(store, books(200), chains=400)
    assert list(Counter(example["doc_id"] for example in train).values()) == [2] * 400
    assert sum(len(example["shown"]) for example in train) / 2400 == pytest.approx(0.85, abs=0.03)
    assert {len(example["shown"]) for example in held_out} == {3}


def test_the_seed_alone_decides_the_draw(store):
    first, again, other = (sampled(store, books(20), chains=9, seed=s)[0] for s in (1, 1, 2))
    assert first == again != other


def test_evaluation_stories_and_near_copies_are_removed(store):
    passages = {
        "same": STORY.upper().replace(".", "!"),
        "edited": STORY.replace("six hens", "ducks").replace("barley", "woods"),
        "part": "A fox dug under the wire one night. Ida heard the noise.",
        "within": "Rain fell on the town for a week or more. " * 3 + STORY,
        "excerpt": "Snow lay deep on every roof of the town, and no cart had come up the pass "
        "since the first week of autumn, when the last of the hay was sold at the fair. "
        "A fox dug under the wire one night. Ida heard the noise.",
        "unrelated": "Ida heard the noise of a train. She packed a bag and walked to the station.",
    }
    chains = [(name, name, [f"{name} ran", f"{name} hid"]) for name in passages]
    train, held_out, output = sampled(store, chains, passages.items())
    assert sources(train + held_out) == {"unrelated"}
    assert output.details["near_copies"] == {"caters": 5}


def test_every_chain_is_used_or_counted(store):
    flawed = [["0 0 WOKE", "0 0 ate", "0 0 slept"], ["Al ran", "Al ran"], ["Al ran", "far " * 70]]
    chains = [*books(1), *(("b0", "b0-9", texts) for texts in flawed)]
    _, _, output = sampled(store, chains)
    assert output.counts["training chains"] == 3
    assert sorted(output.drops.values()) == [0, 1, 1, 1]


def test_nothing_left_is_an_error_that_says_why(store):
    with pytest.raises(InputError, match="chain with a long event: 3"):
        sampled(store, books(1), max_event_words=2)


@pytest.mark.slow
def test_the_caters_stories_are_found_in_rocstories(store, shared_data):
    folder = shared_data / "rocstories"
    with next(folder.glob("*.csv")).open() as file:
        documents = [{"doc_id": row[0], "text": " ".join(row[2:])} for row in csv.reader(file)]
    texts = "".join(path.read_text() for path in caters.files(shared_data / "caters")[1::2])
    stories = [{"doc_id": str(i), "text": text} for i, text in enumerate(texts.split("***"))]
    files = (
        store.write_rows(documents, schemas.DOCUMENTS),
        store.write_rows(stories, schemas.STORIES),
    )
    matched = {doc_id for _, doc_id in near_copies(store, *files)}
    known = set((folder / "ids_also_in_caters.txt").read_text().split())
    assert known <= matched
    assert len(matched - known) < 20


def test_a_ready_chain_of_an_evaluation_story_is_removed(store):
    chains = [(name, name, [f"{name} ran", f"{name} hid"]) for name in ("copy", "other")]
    train, _, output = sampled(store, chains, [("copy", STORY)], "ready_documents")
    assert sources(train) == {"other"}
    assert output.drops["chain of an evaluation story"] == 1


@pytest.mark.parametrize("count", [1, 7, 10, 11, 23, 30, 99])
def test_the_draw_takes_whole_rounds_of_passages(store, count):
    chains = [("b", f"b-{n}", [f"{n} {k} ran", "it hid"]) for n in range(10) for k in range(3)]
    train, _, _ = sampled(store, chains, chains=count)
    taken = Counter(example["doc_id"] for example in train)
    taken = [taken[f"b-{n}"] // 2 for n in range(10)]
    assert sum(taken) == min(count, 30)
    assert max(taken) - min(taken) <= 1


def test_files_and_batches_do_not_change_the_examples(store, monkeypatch):
    chains = [*books(30), *((f"copy{n}", f"copy{n}-0", books(1)[0][2]) for n in range(3))]
    complete, _, _ = sampled(store, chains, chains=70, held_out_chains=0)
    monkeypatch.setattr(draw, "_BATCH_CHAINS", 9)
    write = store.write_rows
    monkeypatch.setattr(store, "write_rows", lambda rows, schema, _=0: write(rows, schema, 4))
    in_pieces, _, output = sampled(store, chains, chains=70, held_out_chains=0)
    by_id = partial(sorted, key=itemgetter("example_id"))
    assert by_id(in_pieces) == by_id(complete)
    assert len(output.files["train"]) > 5
    assert output.drops["duplicate chain"] == 3


def noisy(lengths, shuffles, deletion, first_seed=0):
    chains = [
        {"chain_id": str(i), "doc_id": "d", "events": plain_events(*["it ran off"] * length)}
        for i, length in enumerate(lengths)
    ]
    keys = pa.array(range(first_seed, first_seed + len(chains)), pa.uint64())
    table = pa.Table.from_pylist(chains).append_column("sample_key", keys)
    return training_examples(table, shuffles, deletion).to_pylist()


@given(
    st.lists(st.integers(2, 30), min_size=1, max_size=5),
    st.integers(1, 7),
    st.floats(0, 0.99),
    st.integers(0, 2**63),
)
def test_training_noise_is_distinct_shuffles_minus_some_events(lengths, shuffles, deletion, seed):
    complete, deleted = noisy(lengths, shuffles, 0, seed), noisy(lengths, shuffles, deletion, seed)
    assert len(complete) == sum(min(shuffles, math.factorial(length)) for length in lengths)
    assert len({(example["example_id"][0], *example["shown"]) for example in complete}) == len(
        complete
    )
    for shuffle, example in zip(complete, deleted, strict=True):
        assert sorted(shuffle["shown"]) == list(range(len(shuffle["events"])))
        assert [] != example["shown"] == [i for i in shuffle["shown"] if i in example["shown"]]
        assert example["words"] == 6 * len(example["events"])


def test_training_shuffles_are_uniform():
    shown = [tuple(example["shown"]) for example in noisy([3] * 6000, 2, 0)]
    pairs = Counter(zip(shown[::2], shown[1::2], strict=True))
    assert len(pairs) == 6 * 5
    assert all(150 < count < 250 for count in pairs.values())


@pytest.mark.parametrize("passages", [2, 40])
def test_no_scored_passage_chooses_the_checkpoint(store, passages):
    twins = [(book, doc, [*texts, "it ended"]) for book, doc, texts in books(2, passages)]
    _, _, output = sampled(store, [*books(2, passages), *twins])
    chosen_on, scored = (
        {example["doc_id"] for example in store.read_rows(files)}
        for files in (output.files["validation"], output.files["held-out"])
    )
    assert chosen_on and scored and not chosen_on & scored
    assert len(chosen_on | scored) == passages


def packaged(store, count, passages=()):
    chains = [(f"p{n}", f"p{n}-0", [f"Pat {n} ran", f"Pat {n} hid"]) for n in range(count)]
    manifests = published(store, chains, passages)
    return chains, Output(files=manifests["documents"].files | manifests["chains"].files)


@pytest.mark.parametrize(
    ("book_count", "available", "expected"),
    [(30, 99, (10, 40)), (2, 99, (3, 47)), (30, 5, (45, 5))],
)
def test_packaged_stories_take_their_share_and_either_side_makes_up_for_the_other(
    store, book_count, available, expected
):
    settings = {"chains": 50, "packaged_share": 0.8, "shuffles": 1}
    train, held_out, output = sampled(
        store, books(book_count), mixed_in=packaged(store, available)[1], **settings
    )
    drawn = Counter(example["doc_id"][0] for example in train)
    assert (drawn["b"], drawn["p"]) == expected
    assert (output.counts["training chains"], output.counts[PACKAGED_CHAINS]) == (50, expected[1])
    assert held_out == sampled(store, books(book_count))[1]


def test_no_packaged_story_is_trained_on_that_is_held_out_or_a_benchmarks(store):
    chains, mixed_in = packaged(store, 20, [("p19-0", STORY)])
    settings = {"mixed_in": mixed_in, "packaged_share": 0.5, "held_out_share": 0.5}
    train, held_out, output = sampled(store, chains[:10], **settings)
    assert held_out and not sources(train) & (sources(held_out) | {"p19"})
    assert (output.counts[PACKAGED_CHAINS], output.details["near_copies"]) == (9, {})


@pytest.mark.parametrize(
    ("counts", "config", "said"),
    [
        ((40, 0), {"chains": 20_000}, "gives 40 training chains.* near chance"),
        ((11_200, 11_150), {"chains": 11_200, "packaged_share": 0.8}, "gives 50 .* packaged"),
        ((11_200, 8960), {"chains": 11_200, "packaged_share": 0.8}, None),
        ((100, 0), {"chains": 100}, None),
    ],
)
def test_a_corpus_too_small_to_learn_from_is_said_to_be(counts, config, said):
    named = dict(zip(("training chains", PACKAGED_CHAINS), counts, strict=True))
    warning = too_small(SimpleNamespace(counts=named, config=config))
    assert re.search(said, warning) if said else warning is None
