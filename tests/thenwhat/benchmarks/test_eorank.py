import json
from collections import Counter
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flows.report.sweeps import section
from storage import artifacts
from storage.artifacts import ArtifactKey
from storage.records import Output
from tasks.prepare import write_examples
from tasks.report.scores import score_predictions
from tests.helpers import plain_events
from tests.rankers import story_of, write_article, write_story_cloze, write_table
from thenwhat.benchmarks import BENCHMARKS, custom, evaluation_sets, origin_of, training_sets
from thenwhat.benchmarks.tasks import RANKING
from thenwhat.errors import InputError
from thenwhat.examples import examples_in, sample_stories, shown_input
from thenwhat.models.heuristics import TextOrder, UnchangedInput
from thenwhat.protocols import Ranking
from training.provenance import origins_of

NO_VERBS = SimpleNamespace(uses_pins=False, frames=lambda sentences, nouns: [[] for _ in sentences])
NEWS = "http : / / news\nPolice *held Ida 's son after the *fire .\nHe had *smoked , & *lied ."
LINKS = [
    ("held", "FALLING_ACTION", "fire"),
    ("smoked", "PRECONDITION", "fire"),
    ("held", "", "lied"),
    ("lied", "PRECONDITION", "nothing"),
]


def read(source, folder, drops=None):
    source = (training_sets() | evaluation_sets())[source]
    return source.read(folder, NO_VERBS, Counter() if drops is None else drops)


def examples(name, folder):
    return list(BENCHMARKS[name].examples(examples_in(read(BENCHMARKS[name].dataset.name, folder))))


def scores(name, system, asked):
    answers = BENCHMARKS[name].task.answers(system, asked)
    rows = [
        {"system": "s", "benchmark": name, **a, **b} for a, b in zip(asked, answers, strict=True)
    ]
    return {score["metric"]: score["value"] for score in score_predictions(rows)}


def answering(*places):
    rankings = [
        Ranking(
            sorted(range(len(row)), key=row.__getitem__), row, sorted(row) != list(range(len(row)))
        )
        for row in places
    ]
    return SimpleNamespace(rank_in_context=lambda _: rankings)


def shown(*orders):
    return [
        {"doc_id": str(i), "events": plain_events(*"abcde"[: len(order)]), "shown": order}
        for i, order in enumerate(orders)
    ]


def test_the_metrics_by_hand():
    # One is right, one repeats the first place, and one is no answer at all.
    system = answering([2, 0, 1], [0, 0, 2], [-1, -1, -1])
    assert scores("esl/3_events", system, shown([2, 0, 1], [0, 1, 2], [1, 0, 2])) == pytest.approx(
        {
            "accuracy": 100 * 5 / 9,
            "macro_f1": 100 * (4 / 6 + 2 / 4 + 4 / 5) / 3,
            "exact_match": 100 / 3,
            "pairwise_accuracy": 100 * 5 / 9,
            "kendalls_tau": 100 * (3 + 2 - 3) / 9,
            "invalid": 200 / 3,
        },
        abs=0.01,
    )


@given(st.integers(2, 5).flatmap(lambda n: st.lists(st.permutations(range(n)), min_size=1)))
def test_for_orders_macro_f1_is_accuracy_and_tau_follows_the_pairs(orders):
    rows, value = RANKING.answers(UnchangedInput(), shown(*orders)), {}
    for name, metric in RANKING.metrics.items():
        totals = np.sum(list(map(metric.counts, rows)), axis=0)
        value[name] = metric.of_totals(totals)
    assert value["macro_f1"] == pytest.approx(value["accuracy"])
    assert value["kendalls_tau"] == pytest.approx(2 * value["pairwise_accuracy"] - 1)


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_chance_is_the_mean_over_all_orders(size):
    rows = RANKING.answers(UnchangedInput(), shown(*map(list, permutations(range(size)))))
    for name in ("accuracy", "exact_match", "pairwise_accuracy", "kendalls_tau"):
        metric = RANKING.metrics[name]
        mean = sum(metric.counts(row)[0] for row in rows) / len(rows)
        assert mean == pytest.approx(metric.chance(rows[0]))


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_the_background_is_the_rest_of_the_story_and_shows_no_gap(tmp_path, size):
    asked = examples(f"storycloze/{size}_events", write_story_cloze(tmp_path, ["Al"], ["Flora"]))
    assert len({tuple(example["shown"]) for example in asked}) == len(asked) == 2
    for example in asked:
        events = [event["text"] + "." for event in example["events"]]
        assert events == [line for line in story_of("Flora") if line in events]
        rest = " ".join(line for line in story_of("Flora") if line not in events)
        assert (len(events), shown_input(example)[1:]) == (size, (rest, ()))
        assert {(e.sentence, e.start) for e in shown_input(example).events} == {(0, 0)}


def test_the_right_ending_comes_first_and_the_test_file_is_trained_on(tmp_path):
    write_story_cloze(tmp_path, ["Al"], ["Di", "Flora"])
    asked = examples("storycloze/ending", tmp_path)
    assert [e["events"][0]["text"] for e in asked[::2]] == ["Di fell asleep", "Flora fell asleep"]
    assert asked[0]["context"] == " ".join(story_of("Di")[:4])
    assert scores("storycloze/ending", UnchangedInput(), asked) == {"accuracy": 50}
    assert [story.text for story in read("storycloze", tmp_path)] == [" ".join(story_of("Al"))]


@pytest.mark.parametrize(
    "how",
    [
        {"encoding": "utf-8-sig", "delimiter": ";"},
        {"encoding": "utf-16", "delimiter": "\t"},
        {"encoding": "windows-1252", "lineterminator": "\r", "quoting": 1},
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, how):
    usual = write_story_cloze(tmp_path / "usual", [], ["Zoé", "Flora"])
    other = write_story_cloze(tmp_path / "other", [], ["Zoé", "Flora"], **how)
    assert read("endings/storycloze", other) == read("endings/storycloze", usual)


HEADER = ["storyid", "partition", *(f"sentence{number}" for number in range(1, 6))]


def test_story_commonsense_keeps_its_split_and_needs_no_ids(tmp_path):
    parts = {"Al": "train", "Bo": "dev", "Cy": "test", "Di": "test"}
    rows = [["", part, *story_of(who)] for who, part in parts.items()]
    write_table(tmp_path / "stories.csv", [HEADER, *rows, rows[-1]])
    test = read("eorank/storycommonsense", tmp_path, drops := Counter())
    assert [story.text[:2] for story in test] == ["Cy", "Di"]
    assert drops == {"story that repeats another": 1}
    assert [story.text[:2] for story in read("storycommonsense", tmp_path)] == ["Al"]
    few = list(sample_stories(1, examples_in(test)))
    assert (len(few), len({example["doc_id"] for example in few})) == (8, 1)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "has no column partition"),
        ([HEADER[:-1]], "has no column sentence5"),
        ([HEADER, ["", "test", "A b."]], "Line 2 .* has 3 cells, not 7"),
        ([HEADER, ["", "test", *story_of("Al"), "more"]], "Line 2 .* has 8 cells"),
        ([HEADER, ["", "test", *story_of("Al")[:4], " . "]], "Line 2 .* lacks a sentence"),
        ([HEADER, ["", "val", *story_of("Al")]], "Line 2 .* has no partition"),
    ],
)
def test_a_malformed_table_is_refused_by_its_line(tmp_path, rows, message):
    write_table(tmp_path / "stories.csv", rows)
    with pytest.raises(InputError, match=message):
        read("eorank/storycommonsense", tmp_path)


def test_plot_links_become_marked_triggers_and_the_text_order_is_a_baseline(tmp_path):
    write_article(tmp_path, 5, NEWS, LINKS)
    [story] = read("eorank/esl", tmp_path, drops := Counter())
    [(events, text, spans)] = story.context_chains
    assert text == "Police held Ida's son after the fire. He had smoked, & lied."
    assert [text[start:end] for start, end in spans] == ["smoked", "fire", "held"]
    assert events[1].text == "'s son after the fire."
    assert sorted(drops.values()) == [1, 1]
    results = scores("esl/3_events", TextOrder(), examples("esl/3_events", tmp_path))
    assert (results["kendalls_tau"], results["accuracy"]) == (-100, 33.33)


def test_topics_split_the_articles_and_a_cycle_gives_no_example(tmp_path):
    write_article(tmp_path, 1, NEWS, LINKS)
    file = write_article(tmp_path, 5, NEWS, [*LINKS, ("held", "PRECONDITION", "smoked")])
    assert [len(chain.events) for chain in read("esl", tmp_path)[0].context_chains] == [2, 2, 3]
    assert [(story.id, story.context_chains) for story in read("eorank/esl", tmp_path)] == [
        ("5_1ecbplus", [])
    ]
    file.write_text("<Document>")
    with pytest.raises(InputError, match=r"5_1ecbplus\.xml\.xml is not XML"):
        read("eorank/esl", tmp_path)


@pytest.mark.slow
def test_the_real_sets_have_their_published_sizes(shared_data):
    for name, sizes in {"storycloze": (1871, 1871), "storycommonsense": (4532, 2370)}.items():
        train, test = (read(split, shared_data / name) for split in (name, f"eorank/{name}"))
        assert (len(train), len(test)) == sizes
        assert not {story.id for story in train} & {story.id for story in test}
        asked = [row for row in examples_in(test) if len(row["events"]) == 5]
        blind = scores(f"{name}/5_events", UnchangedInput(), asked)
        assert blind["accuracy"] == pytest.approx(20, abs=1)
    train, test = (read(split, shared_data / "esl") for split in ("esl", "eorank/esl"))
    assert (len(train), len(test)) == (258 - 65, 65)


def test_a_users_own_benchmark_keeps_its_contexts(tmp_path, store):
    marked = [{"predicate": "eat", "text": "Al ate", "start": 3, "end": 6}]
    marked += [{"predicate": "nap", "text": "Al napped", "start": 8, "end": 14}]
    lines = [{"id": "a", "events": ["Al woke", "Al ate"]}]
    lines += [{"id": "a", "events": marked, "context": "Al ate, napped."}]
    (tmp_path / "mine.jsonl").write_text("\n".join(map(json.dumps, lines)))
    [story] = custom.read(tmp_path / "mine.jsonl", NO_VERBS, Counter())
    rows = list(store.read_rows(write_examples(store, examples_in([story]))))
    assert len({row["example_id"] for row in rows}) == 4 and "Al ate, napped." in story.text
    inputs = [(chain.context, sorted(chain.trigger_spans)) for chain in map(shown_input, rows[::2])]
    assert inputs == [("", []), ("Al ate, napped.", [(3, 6), (8, 14)])]


def test_a_model_is_in_domain_on_every_dataset_it_trained_on(store):
    def dataset(name):
        output = Output(details={"near_copies": {}, "data_sets": [name]})
        return artifacts.publish(store, ArtifactKey("sample", 1, {"set": name}), output, 0)

    inputs = {"dataset": dataset("esl"), "earlier": dataset("storycommonsense")}
    model = artifacts.publish(store, ArtifactKey("train", 1, {}, inputs), Output(), 0)
    origins = origins_of(store, model)
    shared = {name for name in evaluation_sets() if origin_of(name) in origins}
    assert shared == {
        name
        for name, data in evaluation_sets().items()
        if data.folder not in ("mctaco", "timeset", "matres", "proscript")
    }


def test_an_exported_sweep_shows_eorank():
    row = {"settings": {}, "training_chains": 9, "system": "mcm", "metric": "accuracy"}
    row |= {
        "setting": "",
        "mean": 1,
        "spread": None,
        "runs": 1,
        "budget": "",
        "undertrained": False,
    }
    cells = [("held-out", "all"), ("esl", "3_events"), ("caters", "3_or_more")]
    tables = section("a", [row | {"benchmark": b, "subset": s} for b, s in cells]).tables
    assert [table.title for table in tables] == ["esl, 3_events: accuracy"]
