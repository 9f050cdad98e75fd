import json
import os
import subprocess
import sys
from itertools import permutations

import pytest

from storage.folders import local_folder
from storage.store import Store
from tests.bert_baselines import BASELINES, events_of, load, write_bert
from tests.helpers import ROOT
from training import state

pytestmark = pytest.mark.slow

SHORT = {
    "steps": 3,
    "batch_size": 5,
    "learning_rate": 1e-4,
    "warmup_steps": 0,
    "dropout": 0,
    "validate_every": 3,
}
SHARDED = {
    "zero3": {"zero_stage": 3, "checkpoint_activations": True},
    "bf16": {"zero_stage": 2, "precision": "bf16"},
}
EVERY = [*BASELINES, "bere", "metr-pair-oce", "ranknet"]
LEARNING = {
    "pairwise-ssvm": {"steps": 50, "learning_rate": 1.5e-3},
    "pointer": {"steps": 50, "learning_rate": 1.5e-3},
    "haqae": {"steps": 50, "learning_rate": 5e-4},
}
STORY = events_of("Bea woke", "Bea ate", "Bea slept")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Every run, in one pair of processes, since starting them is most of the cost."""
    folder = tmp_path_factory.mktemp("baseline-runs")
    write_bert(folder / "bert")
    together = [(name, work, SHORT | own) for name in EVERY for work, own in SHARDED.items()]
    apart = [(name, "alone", SHORT) for name in EVERY]
    apart += [(name, "bf16-alone", SHORT | {"precision": "bf16"}) for name in EVERY]
    long = SHORT | {"batch_size": 12, "validate_every": 1000}
    apart += [(name, "learnt", long | own) for name, own in LEARNING.items()]
    command = [sys.executable, "-m", "tests.training.baseline_ranks"]
    processes = [
        subprocess.Popen(
            [*command, str(rank), folder, json.dumps(together), json.dumps(apart)],
            cwd=ROOT,
            env={**os.environ, "DS_ACCELERATOR": "cpu", "LOCAL_RANK": str(rank)},
        )
        for rank in range(2)
    ]
    try:
        assert [process.wait(timeout=300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    return Store(str(folder))


def losses(store, work):
    return [step["loss"] for step in store.read_rows(state.finished(store, work).files["history"])]


def validations(store, work):
    return [*state.finished(store, work).details["validations"].values()]


def model(store, name, work):
    files = state.finished(store, f"{name}-{work}").files["model"]
    return load(name, local_folder(store, files))


@pytest.mark.parametrize("name", EVERY)
def test_two_uneven_ranks_follow_one(runs, name):
    sharded, alone = f"{name}-zero3", f"{name}-alone"
    assert len(losses(runs, sharded)) == 3
    assert losses(runs, sharded) == pytest.approx(losses(runs, alone), abs=1e-4)
    assert validations(runs, sharded) == validations(runs, alone) != []


@pytest.mark.parametrize("work", ["bf16", "bf16-alone"])
@pytest.mark.parametrize("name", EVERY)
def test_bf16_stays_near(runs, name, work):
    rounded, alone = losses(runs, f"{name}-{work}"), losses(runs, f"{name}-alone")
    assert rounded == pytest.approx(alone, rel=0.05)
    assert rounded != pytest.approx(alone, abs=1e-5)


@pytest.mark.parametrize("name", ["pairwise-ssvm", "pointer"])
def test_an_orderer_learns_a_toy_order(runs, name):
    assert validations(runs, f"{name}-learnt") == [100]
    inputs = [*permutations(STORY)]
    for shuffled, results in zip(
        inputs, model(runs, name, "learnt").order_many(inputs), strict=True
    ):
        assert [shuffled[i] for i in results.order] == STORY


def test_haqae_learns_where_an_event_belongs(runs):
    assert validations(runs, "haqae-learnt") == [100]
    questions = [([*STORY[:i], *STORY[i + 1 :]], STORY[i]) for i in range(3)]
    results = model(runs, "haqae", "learnt").place_scores(questions)
    assert [scores.index(max(scores)) for scores in results] == [0, 1, 2]
