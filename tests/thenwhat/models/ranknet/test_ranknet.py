"""Our ranker, and the small one that it teaches."""

import math
import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
import torch

import thenwhat
from tests.bert_baselines import events_of, weights_of, write_bert
from tests.helpers import (
    build_objective,
    hyperparameters,
    plain_events,
    toy_examples,
)
from tests.rankers import exported, learn, ranker_objective
from thenwhat import InputError
from thenwhat.examples import examples_of
from thenwhat.models.metr.losses import pair_loss
from thenwhat.types import OrderingInput

STORY = events_of("Bea woke", "Bea ate", "Bea slept")


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return write_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="module")
def teacher(bert, tmp_path_factory):
    objective = learn(ranker_objective("ranknet", bert), toy_examples()[:12])
    return exported(objective, tmp_path_factory.mktemp("teacher"))


def student_of(teacher, bert, **settings):
    torch.manual_seed(0)
    hparams = hyperparameters("ranknet-small", {"bare_share": 0, **settings}, dropout=0)
    return build_objective(hparams, bert, teacher)


@pytest.fixture(scope="module")
def student(teacher, bert):
    return learn(student_of(teacher, bert), toy_examples()[:12])


@pytest.fixture(scope="module")
def small(student, tmp_path_factory):
    return exported(student, tmp_path_factory.mktemp("small"))


def test_the_loss_is_each_pairs_cross_entropy_whatever_the_padding():
    scores = torch.tensor([[1.0, 0.0, 9.0], [0.0, 0.0, 0.0]])
    before = torch.tensor(
        [[[0, 0.75, 0], [0.25, 0, 0], [0, 0, 0]], [[0, 1, 1], [0, 0, 1], [0] * 3]]
    )
    mask = torch.tensor([[True, True, False], [True] * 3])
    expected = 0.75 * math.log(1 + 1 / math.e) + 0.25 * math.log(1 + math.e) + math.log(2)
    assert pair_loss(scores, before, mask).item() == pytest.approx(expected)


@pytest.mark.parametrize("folder", ["teacher", "small"])
def test_the_order_of_the_input_changes_no_answer(request, folder):
    model, inputs = thenwhat.load(request.getfixturevalue(folder)), [*permutations(STORY)]
    results = model.order_many(inputs)
    for shuffled, item in zip(inputs, results, strict=True):
        assert [shuffled[i] for i in item.order] == STORY
        assert item.confidences == pytest.approx(results[0].confidences, abs=2e-4)
    assert len(results[0].confidences) == 2 and min(results[0].confidences) > 0.5
    assert [item.confidences for item in model.order_many([[], STORY[:1]])] == [[], []]


@pytest.mark.parametrize("folder", ["teacher", "small"])
def test_an_unseen_event_is_placed(request, folder):
    model = thenwhat.load(request.getfixturevalue(folder))
    asked = [([*STORY[:i], *STORY[i + 1 :]], STORY[i]) for i in range(3)]
    assert [results.place for results in model.insert_many(asked)] == [0, 1, 2]


def test_numpy_with_quantized_weights_gives_what_torch_does(student, small):
    scenes = [OrderingInput(STORY), OrderingInput(events_of("di ate a b c", "flo woke"))]
    exact = np.concatenate(student.for_inference(weights_of(student)).log_odds(scenes), axis=None)
    ours = np.concatenate(thenwhat.load(small)._network.log_odds(scenes), axis=None)
    assert ours == pytest.approx(exact, abs=0.03 * exact.max())


def test_the_small_model_needs_no_torch(small):
    program = """import sys, thenwhat
model = thenwhat.load(sys.argv[1])
print(model.order(["Bea ate.", "bea woke"]).order, model.insert(["Bea ate"], "Bea woke").place)
print([name for name in ("torch", "transformers", "ray", "prefect") if name in sys.modules])"""
    printed = subprocess.check_output([sys.executable, "-c", program, small], text=True)
    assert printed.splitlines() == ["[1, 0] 0", "[]"]


@pytest.mark.parametrize("file", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_damaged_small_model_is_named(student, tmp_path, file):
    (exported(student, tmp_path) / file).write_text("{")
    with pytest.raises(InputError, match="damaged or incomplete"):
        thenwhat.load(tmp_path)


@pytest.mark.parametrize(("weight", "order"), [(1, [0, 1, 2]), (0, [2, 1, 0])])
def test_a_student_follows_its_teacher_or_the_text(teacher, bert, tmp_path, weight, order):
    told = plain_events("Bea slept", "Bea ate", "Bea woke")
    student = student_of(teacher, bert, teacher_weight=weight)
    learn(student, [*examples_of("a", "a", told, shuffles=6)])
    assert thenwhat.load(exported(student, tmp_path)).order(STORY).order == order


def test_a_chain_that_the_teacher_cannot_read_or_that_lost_its_events_ends_nothing(student):
    long = next(examples_of("a", "a", plain_events("di ate " * 60, "di woke " * 60)))
    batch = student.collate([long, toy_examples()[0] | {"shown": [1]}])
    assert student.model(**batch.inputs).isfinite()


def test_held_out_chains_that_contradict_a_model_lower_its_confidence(student, small, tmp_path):
    backwards = [item | {"events": item["events"][::-1]} for item in toy_examples()]
    student.export(student.calibrate(weights_of(student), [toy_examples(), backwards]), tmp_path)
    doubtful, sure = (thenwhat.load(folder).order(STORY) for folder in (tmp_path, small))
    assert doubtful.order == sure.order and max(doubtful.confidences) < 0.65 < min(sure.confidences)
