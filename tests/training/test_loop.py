import itertools
import json
import os
import signal
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file
from torch.nn.functional import cross_entropy
from transformers import BartForConditionalGeneration, BertConfig, BertModel

import thenwhat
from storage.folders import local_folder
from storage.store import Store
from tests.helpers import ROOT, bart_objective, stock_logits, toy_data
from tests.training.boards import board_scalars
from thenwhat.srl.frames import Span
from thenwhat.srl.tagger.model import Tagger
from training import state

pytestmark = pytest.mark.slow


def run_ranks(ranks, meeting_point, plan):
    """Their exit codes."""
    command = [sys.executable, "-m", "tests.training.ranks"]
    processes = [
        subprocess.Popen(
            [*command, *map(str, (rank, ranks, meeting_point)), json.dumps(plan)],
            cwd=ROOT,
            env={**os.environ, "DS_ACCELERATOR": "cpu", "LOCAL_RANK": str(rank)},
        )
        for rank in range(ranks)
    ]
    try:
        return [process.wait(timeout=400) for process in processes]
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
    """Every run, in few launches, since starting DeepSpeed is most of the cost."""
    folder = tmp_path_factory.mktemp("runs")
    store = Store(str(folder))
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
    lean = {"offload_optimizer": True, "checkpoint_activations": True}
    noisy = {stage: {"zero_stage": stage, "dropout": 0.2} for stage in (1, 2, 3)}
    first, second = [("moved", {"steps": 3, "zero_stage": 3})], []
    for stage in noisy:
        first += [
            (f"zero{stage}", {"zero_stage": stage, "micro_batch_size": 1, "validate_every": 4}),
            (f"whole{stage}", noisy[stage]),
            (f"paused{stage}", {**noisy[stage], **lean, "deadline": 0}),
        ]
        second += [(f"paused{stage}", noisy[stage] | lean)]
    barely = {"precision": "bf16", "steps": 2, "learning_rate": 1e-9, "micro_batch_size": 1}
    first += [
        ("bf16", {"zero_stage": 2, "precision": "bf16", "steps": 4}),
        *((f"unrounded{n}", {**barely, "zero_stage": n}) for n in noisy),
        ("seven", {"zero_stage": 3, "steps": 7}),
        ("killed", {**noisy[3], "fault": "kill"}),
    ]
    second += [("killed", noisy[3]), ("bf16", {"zero_stage": 3, "precision": "bf16"})]
    long = {"steps": 500, "learning_rate": 3e-3, "checkpoint_every": 1000, "validate_every": 250}
    choosing = {"validate_every": 2, "checkpoint_every": 1, "keep_checkpoints": 1}
    alone = [
        ("alone", {"validate_every": 4}),
        ("moved", {}),
        ("bf16-alone", {"precision": "bf16", "checkpoint_activations": True}),
        ("learnt", {**long, "batch_size": 12, "order_weight": 10}),
        ("tagger", {"base": tiny_bert(folder / "bert"), "steps": 40, "batch_size": 1}),
        ("diverged", {"learning_rate": 1e30, "checkpoint_every": 1}),
        ("overflowed", {"learning_rate": 1e300, "checkpoint_every": 1}),
        ("starved", {"fault": "allocate"}),
        ("unrounded", barely | {"precision": "fp32"}),
        ("four", {"steps": 4}),
        ("chosen", {**choosing, "steps": 6, "scores": [0.2, 0.9, 0.5]}),
        ("chosen", {**choosing, "scores": [0.8]}),
    ]
    # Three divides few of the tensors' sizes.
    three = [("moved", {"steps": 6, "zero_stage": 3})]
    for number, (ranks, plan) in enumerate([(2, first), (2, second), (3, three), (1, alone)]):
        whole_plan = [(name, usual | change) for name, change in plan]
        codes = run_ranks(ranks, folder / f"meeting-{number}", whole_plan)
        if plan is not first:
            assert codes == [0] * ranks
        else:
            assert -signal.SIGKILL in codes
            assert [state.latest_step(store, name) for name in ("paused3", "killed")] == [1, 3]
            assert state.finished(store, "paused3") is None
    return store


def losses(store, name):
    return [step["loss"] for step in store.read_rows(state.finished(store, name).files["history"])]


def model(store, name):
    return local_folder(store, state.finished(store, name).files["model"])


@pytest.mark.parametrize("name", ["zero1", "zero2", "zero3", "moved"])
def test_two_uneven_ranks_follow_one(runs, name):
    assert len(losses(runs, name)) == 8
    assert losses(runs, name) == pytest.approx(losses(runs, "alone"), abs=1e-4)


def test_every_stage_validates_as_one_process_does(runs):
    expected = state.finished(runs, "alone").details["validations"]
    assert [*expected] == ["4", "8"]
    for stage in (1, 2, 3):
        assert state.finished(runs, f"zero{stage}").details["validations"] == expected


@pytest.mark.parametrize("name", ["bf16", "bf16-alone"])
def test_bf16_stays_near(runs, name):
    """The first of them is resumed under another ZeRO stage."""
    assert losses(runs, name) == pytest.approx(losses(runs, "alone"), abs=0.05)
    assert losses(runs, name) != pytest.approx(losses(runs, "alone"), abs=1e-5)


@pytest.mark.parametrize("stage", [1, 2, 3])
def test_bf16_starts_from_the_unrounded_weights(runs, stage):
    names = f"unrounded{stage}", "unrounded"
    weights = (load_file(model(runs, name) / "model.safetensors") for name in names)
    torch.testing.assert_close(*weights, atol=1e-7, rtol=0)


@pytest.mark.parametrize("resumed", ["killed", "paused1", "paused2", "paused3"])
def test_a_resumed_run_repeats_the_whole_one_with_dropout(runs, resumed):
    """The paused ones also offload the optimizer and recompute their activations."""
    whole = f"whole{resumed[-1]}" if resumed != "killed" else "whole3"
    assert losses(runs, whole) != pytest.approx(losses(runs, "alone"), abs=1e-3)
    assert losses(runs, resumed) == pytest.approx(losses(runs, whole), abs=1e-6)
    torch.testing.assert_close(
        *(load_file(model(runs, name) / "model.safetensors") for name in (resumed, whole)),
        atol=1e-4,
        rtol=0,
    )


def test_a_long_run_keeps_giving_its_freed_memory_back(runs):
    assert runs.local_path("learnt.trims").read_text() == "50"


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


def test_the_export_has_the_loss_that_the_next_step_had(runs, tiny_bart):
    bart = BartForConditionalGeneration.from_pretrained(model(runs, "seven"))
    batch = [*map(bart_objective(tiny_bart).encode, next(toy_data(runs).batches(5, 0, 7)))]
    logits = torch.cat([stock_logits(bart, source, target) for source, target, _ in batch])
    labels = torch.tensor([token for _, target, _ in batch for token in target[1:]])
    assert cross_entropy(logits, labels).item() == pytest.approx(losses(runs, "alone")[7], abs=1e-4)


def test_the_best_checkpoint_outlasts_the_others_and_is_exported(runs):
    details = state.finished(runs, "chosen").details
    assert details == {"kept_step": 4, "validations": {"2": 20, "4": 90, "6": 50, "8": 80}}
    assert model(runs, "chosen") == model(runs, "four")
    assert [name[:13] for name in runs.names_in("chosen") if "step" in name] == [
        "step-00000004",
        "step-00000008",
    ]


def test_tensorboard_has_each_step_once_though_the_run_was_killed(runs):
    shown = board_scalars(runs, "boards/killed")
    assert [*shown] == ["loss", "rate", "examples_per_second"]
    assert shown["loss"] == pytest.approx(dict(enumerate(losses(runs, "killed"), start=1)))
    assert board_scalars(runs, "boards/chosen")["validation"] == {2: 20, 4: 90, 6: 50, 8: 80}


@pytest.mark.parametrize("decoding", ["choices", "beam", "exact", "generate"])
def test_temporalbart_learns_a_toy_order(runs, decoding):
    assert state.finished(runs, "learnt").details["validations"]["500"] == 100
    learnt = thenwhat.load(model(runs, "learnt"), decoding=decoding)
    story = [thenwhat.Event(verb, f"Bea {verb}") for verb in ("woke", "ate", "slept")]
    inputs = [*itertools.permutations(story)]
    for shuffled, results in zip(inputs, learnt.order_many(inputs), strict=True):
        assert ([shuffled[i] for i in results.order], results.omitted) == (story, 0)


def test_the_tagger_learns_through_the_same_loop(runs):
    [[frame]] = Tagger(model(runs, "tagger")).frames([["Ida", "has", "set", "up", "a", "meeting"]])
    assert frame.spans == (Span("ARG0", 0, 1), Span("V", 2, 4), Span("ARG1", 4, 6))


@pytest.mark.parametrize(
    ("name", "advice", "last_good_step"),
    [
        ("diverged", "at step 2: lower the learning rate", 1),
        ("overflowed", "not finite after step 1: lower the learning rate", None),
        ("starved", "out of memory: lower train.micro_batch_size", 3),
    ],
)
def test_a_failure_says_what_to_change_and_spoils_no_checkpoint(runs, name, advice, last_good_step):
    assert advice in runs.local_path(f"{name}.error").read_text()
    assert state.finished(runs, name) is None
    newest = state.latest_intact(runs, name)
    assert (newest and newest.step) == last_good_step
