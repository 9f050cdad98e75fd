"""The small orderer's network, training and export."""

import math
from itertools import permutations

import numpy as np
import pytest
import torch

import thenwhat
from tests.bert_baselines import events_of, weights_of, write_bert
from tests.helpers import build_objective, hyperparameters, plain_events, toy_examples
from tests.rankers import exported, learn
from thenwhat import InputError
from thenwhat.examples import examples_of, shown_events
from thenwhat.models.pairnet import objective as training
from thenwhat.types import OrderingInput

STORY = events_of("Bea woke", "Bea ate", "Bea slept")


def untrained(base):
    torch.manual_seed(0)
    return build_objective(hyperparameters("pairnet", dropout=0), base)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return write_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="module")
def objective(bert):
    return learn(untrained(bert), toy_examples()[:12])


@pytest.fixture(scope="module")
def folder(objective, tmp_path_factory):
    return exported(objective, tmp_path_factory.mktemp("pairnet"))


def test_a_pair_counts_by_the_inverse_of_its_distance_whatever_the_padding():
    log_odds = torch.zeros(2, 3, 3)
    log_odds[0, 2, 0], log_odds[1, 0, 2] = 1.0, -9.0
    positions, mask = torch.tensor([[2, 1, 0], [0, 3, 7]]), torch.tensor([[1, 1, 1], [1, 1, 0]])
    first = (2 * math.log(2) + math.log(1 + 1 / math.e) / 2) / 2.5
    loss = training.near_pair_loss(log_odds, positions, mask.bool())
    assert loss.item() == pytest.approx(first + math.log(2))


def test_the_order_of_the_input_changes_no_answer(folder):
    model = thenwhat.load(folder)
    results = model.order_many(list(permutations(STORY)))
    assert all(item.events == STORY for item in results)
    assert {tuple(item.confidences) for item in results} == {tuple(results[0].confidences)}
    assert [item.confidences for item in model.order_many([[], STORY[:1]])] == [[], []]


def test_an_unseen_event_is_placed(folder):
    asked = [([*STORY[:i], *STORY[i + 1 :]], STORY[i]) for i in range(3)]
    assert [item.place for item in thenwhat.load(folder).insert_many(asked)] == [0, 1, 2]


def test_with_nothing_to_go_by_it_does_not_favour_an_end(folder):
    assert thenwhat.load(folder).insert(["Bea ate", "Bea ate"], "Bea ate").place == 1


def test_it_learns_a_cycle_which_one_score_an_event_cannot(bert, tmp_path):
    pairs = [("woke", "ate"), ("ate", "slept"), ("slept", "woke")]
    examples = [e for pair in pairs for e in examples_of("a", "a", plain_events(*pair))]
    model = thenwhat.load(exported(learn(untrained(bert), examples, steps=100), tmp_path))
    assert [tuple(model.order(pair[::-1]).events) for pair in pairs] == pairs


def test_numpy_with_quantized_weights_gives_what_torch_does(objective, folder, monkeypatch):
    monkeypatch.setattr(training, "_augment", list)
    long = next(examples_of("a", "a", plain_events("di ate a b c", "flo woke")))
    examples = [toy_examples()[0], long]
    with torch.no_grad():
        exact = objective.model.eval().log_odds(**objective.collate(examples).inputs).numpy()
    inputs = [OrderingInput(shown_events(example)) for example in examples]
    for ours, padded in zip(thenwhat.load(folder)._network.log_odds(inputs), exact, strict=True):
        expected = padded[: len(ours), : len(ours)]
        assert ours == pytest.approx(expected, abs=0.03 * float(np.abs(exact).max()))


def test_a_long_event_is_refused_but_ends_no_training(objective, folder):
    with pytest.raises(InputError, match="this model reads"):
        thenwhat.load(folder).order(["di ate", "di woke " * 600])
    long = next(examples_of("a", "a", plain_events("di ate " * 600, "di woke")))
    batch = objective.collate([long, toy_examples()[0] | {"shown": [1]}])
    assert objective.model(**batch.inputs).isfinite()


def test_training_goes_on_from_an_export(folder, tmp_path):
    again, before = exported(untrained(folder), tmp_path), thenwhat.load(folder).order(STORY)
    assert thenwhat.load(again).order(STORY).confidences == pytest.approx(before.confidences)


def test_held_out_chains_that_contradict_it_lower_its_confidence(objective, folder, tmp_path):
    backwards = [item | {"events": item["events"][::-1]} for item in toy_examples()]
    weights = objective.calibrate(weights_of(objective), [toy_examples(), backwards])
    objective.export(weights, tmp_path)
    doubtful, sure = (thenwhat.load(path).order(STORY) for path in (tmp_path, folder))
    assert doubtful.order == sure.order and max(doubtful.confidences) < 0.65 < min(sure.confidences)


@pytest.mark.parametrize("file", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_damaged_model_is_named(objective, tmp_path, file):
    (exported(objective, tmp_path) / file).write_text("{")
    with pytest.raises(InputError, match="damaged or incomplete"):
        thenwhat.load(tmp_path)
