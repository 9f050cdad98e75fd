"""Reading proScript's format, and scoring an order by the edges that it keeps."""

import json
from collections import Counter
from types import SimpleNamespace

import pytest

from tasks.config import EvaluateConfig
from tasks.prepare import prepare_benchmark
from tests.thenwhat.benchmarks.test_tasks import examples_for, predictions, scores
from thenwhat import InputError
from thenwhat.benchmarks import default_benchmarks, proscript, training_sets
from thenwhat.models.heuristics import UnchangedInput
from thenwhat.protocols import Orderer, Ordering

NO_VERBS = SimpleNamespace(frames=lambda sentences, nouns: [[] for _ in sentences])
EDGES = "gold_edges_for_prediction"


def script(steps, edges):
    return {"events": {str(i): step for i, step in enumerate(steps)}, EDGES: edges.split()}


TEA = script(
    ["pour water", "Boil water.", "find a cup", "sip", "NONE", "have tea"],
    "4->1 4->2 1->0 2->0 0->3 3->5",
)
NAP = script(["doze", "lie down", "take a nap"], "1->0 0->2")


def read(folder, *records, name="dev.jsonl", drops=None):
    (folder / name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return proscript.read(folder, NO_VERBS, Counter() if drops is None else drops)


class Fixed(Orderer):
    """Answers in the order of `texts`, and omits any other event."""

    def __init__(self, *texts):
        self.texts = texts

    def order_many(self, batch):
        orderings = []
        for events in batch:
            shown = [event.text for event in events]
            known = [shown.index(text) for text in self.texts if text in shown]
            omitted = [i for i in range(len(shown)) if i not in known]
            orderings.append(Ordering(known + omitted, omitted=len(omitted)))
        return orderings


def test_a_script_has_neither_its_goal_nor_the_decision(tmp_path):
    [story] = read(tmp_path, TEA)
    assert story.text == "Boil water. find a cup. pour water. sip."
    assert story.edges == [(0, 2), (1, 2), (2, 3)]
    assert [event.predicate for event in story.chains[0]] == ["Boil", "find", "pour", "sip"]


def test_the_goal_has_the_highest_number_wherever_it_is_listed(tmp_path):
    events = {"10": "fish", "9": "cast", "2": "bait a hook"}
    [story] = read(tmp_path, {"events": events, EDGES: ["2 -> 9", "9->10", "2->9"]})
    assert (story.text, story.edges) == ("bait a hook. cast.", [(0, 1)])


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        (("Boil water", "find a cup", "pour water", "sip"), 100),
        (("find a cup", "Boil water", "pour water", "sip"), 100),
        (("sip", "find a cup", "Boil water", "pour water"), 66.67),
        (("sip", "pour water", "find a cup", "Boil water"), 0),
        (("Boil water", "pour water"), 33.33),
    ],
)
def test_the_score_is_the_share_of_edges_kept(tmp_path, order, expected):
    examples = examples_for("proscript", read(tmp_path, TEA))
    assert scores("proscript", Fixed(*order), examples) == {("all", "edge_accuracy"): expected}


def test_each_script_weighs_the_same_and_its_prediction_lists_its_edges(tmp_path):
    examples = examples_for("proscript", read(tmp_path, TEA, NAP))
    system = Fixed("lie down", "doze")
    assert scores("proscript", system, examples) == {("all", "edge_accuracy"): 50}
    nap = predictions("proscript", system, examples)[1]
    assert nap["gold"] == nap["predicted"]


def test_the_unchanged_input_is_at_chance(tmp_path):
    records = (script([f"wake {i}", "wash", "dress", "goal"], "0->1 1->2") for i in range(400))
    examples = examples_for("proscript", read(tmp_path, *records))
    [low], [high], [n] = (
        scores("proscript", UnchangedInput(), examples, key).values()
        for key in ("low", "high", "n")
    )
    assert 44 < low < 50 < high < 56 and n == 400


def test_every_file_is_read_and_a_script_counts_once(tmp_path):
    alone = examples_for("proscript", read(tmp_path, TEA))
    (tmp_path / "notes.txt").write_text("Not a script.")
    drops, unordered = Counter(), script(["hum", "nod", "agree"], "0->2 1->2")
    stories = read(tmp_path, NAP, TEA, unordered, name="a.JSONL", drops=drops)
    assert len(stories) == 3 and examples_for("proscript", stories)[1:] == alone
    assert drops == {"duplicate script": 1, "script with no edge between its steps": 1}


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ([], "is not a JSON object"),
        (NAP | {"events": ["doze"]}, 'has no "events"'),
        (NAP | {"events": {"first": "doze"}}, 'has "first" in "events"'),
        (NAP | {"events": {"0": None}}, 'has "0" in "events"'),
        (NAP | {"events": {"0": " "}}, "has an event without words"),
        ({"events": NAP["events"]}, f'has no "{EDGES}"'),
        (NAP | {EDGES: ["0->7"]}, 'has the edge "0->7"'),
        (NAP | {EDGES: [[0, 1]]}, r"has the edge \[0, 1\]"),
        (NAP | {EDGES: ["0->1", "1->0"]}, "has a cycle"),
    ],
)
def test_a_bad_record_is_named_by_its_line(tmp_path, record, message):
    with pytest.raises(InputError, match=f"Line 2 of .*dev.jsonl {message}"):
        read(tmp_path, TEA, record)


@pytest.mark.parametrize(("text", "message"), [("\n", "holds no scripts"), ("{", "is not JSON")])
def test_a_bad_file_is_refused(tmp_path, text, message):
    (tmp_path / "dev.jsonl").write_text(text)
    with pytest.raises(InputError, match=f"dev.jsonl {message}"):
        proscript.read(tmp_path, NO_VERBS, Counter())


def test_the_store_keeps_the_edges_and_the_text_to_keep_out_of_training(tmp_path, store):
    (folder := tmp_path / "proscript").mkdir()
    read(folder, NAP)
    output = prepare_benchmark(store, "proscript", folder, NO_VERBS)
    assert output.counts == {"proscript stories": 1, "proscript edges": 1}
    assert [row["text"] for row in store.read_rows(output.files["stories"])] == ["lie down. doze."]
    assert next(store.read_rows(output.files["proscript"]))["edges"] == [[0, 1]]
    assert "proscript" not in training_sets()


def test_it_joins_the_default_benchmarks_only_if_its_data_is_there():
    defaults = list(default_benchmarks())
    assert EvaluateConfig().selected_benchmarks({"caters"}) == defaults
    assert EvaluateConfig().selected_benchmarks({"proscript"}) == [*defaults, "proscript"]
    assert EvaluateConfig(benchmarks=["timex"]).selected_benchmarks({"proscript"}) == ["timex"]
    assert EvaluateConfig(benchmarks=["proscript"]).selected_benchmarks(()) == ["proscript"]
