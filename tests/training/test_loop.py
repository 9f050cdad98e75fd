import itertools
import json
import os
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file
from transformers import BartForConditionalGeneration, BertConfig, BertModel

import thenwhat
from storage.folders import local_folder
from storage.store import Store
from tests.helpers import ROOT
from thenwhat.srl.frames import Span
from thenwhat.srl.tagger import Tagger
from training import saved

pytestmark = pytest.mark.slow


def run_ranks(ranks, folder, plan):
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "tests.training.ranks", *map(str, (rank, ranks, folder)), plan],
            cwd=ROOT,
            env={**os.environ, "DS_ACCELERATOR": "cpu", "LOCAL_RANK": str(rank)},
        )
        for rank in range(ranks)
    ]
    try:
        assert [process.wait(timeout=400) for process in processes] == [0] * ranks
    finally:
        for process in processes:
            process.kill()


def tiny_bert(folder):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "ida", "has", "set", "up", "a"]
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=10, num_hidden_layers=1, **sizes)).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(words))
    return str(folder)


@pytest.fixture(scope="module")
def runs(tiny_bart, tmp_path_factory):
    """Every run, in two launches, since starting DeepSpeed is most of the cost."""
    folder = tmp_path_factory.mktemp("runs")
    usual = {
        "base": str(tiny_bart),
        "steps": 8,
        "decay_steps": 8,
        "batch_size": 5,
        "learning_rate": 1e-3,
        "warmup_steps": 2,
        "dropout": 0,
        "checkpoint_every": 3,
    }
    two = [("moved", {"steps": 4, "zero_stage": 3})]
    for stage in (1, 2, 3):
        noisy = {"zero_stage": stage, "dropout": 0.2}
        two += [
            (f"zero{stage}", {"zero_stage": stage, "micro_batch_size": 1}),
            (f"whole{stage}", noisy),
            (f"resumed{stage}", {**noisy, "steps": 4}),
            (f"resumed{stage}", noisy),
        ]
    long = {"steps": 500, "learning_rate": 3e-3, "checkpoint_every": 1000}
    one = [
        ("alone", {}),
        ("moved", {}),
        ("learnt", {**long, "batch_size": 12, "order_weight": 10}),
        ("tagger", {"base": tiny_bert(folder / "bert"), "steps": 40, "batch_size": 1}),
        ("diverged", {"learning_rate": 1e30, "checkpoint_every": 1}),
    ]
    for ranks, plan in ((2, two), (1, one)):
        run_ranks(ranks, folder, json.dumps([(name, usual | change) for name, change in plan]))
    return Store(str(folder))


def losses(store, name):
    return [step["loss"] for step in store.read_rows(saved.finished(store, name).files["history"])]


def model(store, name):
    return local_folder(store, saved.finished(store, name).files["model"])


@pytest.mark.parametrize("name", ["zero1", "zero2", "zero3", "moved"])
def test_two_uneven_ranks_follow_one(runs, name):
    assert len(losses(runs, name)) == 8
    assert losses(runs, name) == pytest.approx(losses(runs, "alone"), abs=1e-4)


@pytest.mark.parametrize("stage", [1, 2, 3])
def test_a_resumed_run_repeats_the_whole_one(runs, stage):
    resumed, whole = f"resumed{stage}", f"whole{stage}"
    assert losses(runs, resumed) == pytest.approx(losses(runs, whole), abs=1e-6)
    torch.testing.assert_close(
        *(load_file(model(runs, name) / "model.safetensors") for name in (resumed, whole))
    )


def test_only_the_last_checkpoints_are_kept(runs):
    kept = sorted(path.name[:13] for path in runs.local_path("tagger").glob("step-*/"))
    assert kept == ["step-00000036", "step-00000039"]


def test_the_export_is_a_plain_hugging_face_folder(runs):
    bart, report = BartForConditionalGeneration.from_pretrained(
        model(runs, "zero3"), output_loading_info=True
    )
    assert not any(report.values())
    assert bart.lm_head.weight is bart.model.shared.weight
    assert not bart.generation_config.no_repeat_ngram_size


def test_temporalbart_learns_a_toy_order(runs):
    learnt = thenwhat.load(model(runs, "learnt"), decoding="beam")
    story = [thenwhat.Event(verb, f"Bea {verb}") for verb in ("woke", "ate", "slept")]
    for shuffled in itertools.permutations(story):
        assert [shuffled[at] for at in learnt.order(shuffled).order] == story


def test_the_tagger_learns_through_the_same_loop(runs):
    [[frame]] = Tagger(model(runs, "tagger")).frames([["Ida", "has", "set", "up", "a", "meeting"]])
    assert frame.spans == (Span("ARG0", 0, 1), Span("V", 2, 4), Span("ARG1", 4, 6))


def test_a_diverging_run_says_what_to_change(runs):
    assert "lower the learning rate" in runs.local_path("diverged.error").read_text()
    assert saved.finished(runs, "diverged") is None
