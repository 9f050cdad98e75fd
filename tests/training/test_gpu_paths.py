"""What a GPU run depends on, as far as it can be seen without one."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

import thenwhat
from tasks.runtime import actors, cluster, nodes
from tasks.runtime.actors import Sizing, default_count
from thenwhat import InputError, ThenwhatError, devices
from thenwhat.models.temporalbart import loading
from training.engine import micro_batch_size

EVENTS = ["Al woke", "Al ate", "Al left"]


def test_no_process_takes_kernels_from_the_hub():
    program = """import tasks.runtime.actors
from transformers.integrations.hub_kernels import _kernels_enabled
print(_kernels_enabled())"""
    env = {name: value for name, value in os.environ.items() if name != "USE_HUB_KERNELS"}
    assert subprocess.check_output([sys.executable, "-c", program], env=env) == b"False\n"


def test_a_whole_model_that_fails_to_load_is_not_called_damaged(tiny_model, monkeypatch):
    def offline(*_, **__):
        raise OSError("no kernel could be fetched")

    monkeypatch.setattr(loading, "load_file", offline)
    with pytest.raises(ThenwhatError, match=r"could not be loaded .*no kernel") as raised:
        thenwhat.load(tiny_model)
    assert "damaged" not in str(raised.value)


def test_a_device_that_fails_is_not_a_damaged_ranker(tiny_ranker, monkeypatch):
    monkeypatch.setattr(torch, "get_default_device", lambda: torch.device("cuda", 99))
    with pytest.raises((AssertionError, RuntimeError), match="CUDA"):
        thenwhat.load(tiny_ranker)


@pytest.mark.parametrize(
    ("visible", "working", "usable"),
    [("-1", None, []), ("", None, []), ("4, 2", "[1]", ["2"]), (None, "[0, 2]", ["0", "2"])],
)
def test_only_the_gpus_that_compute_are_counted(monkeypatch, visible, working, usable):
    monkeypatch.setattr(devices.metadata, "version", lambda _: "2.13.0")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    if working:
        probe = SimpleNamespace(returncode=0, stdout=f"a warning\n{working}\n")
        monkeypatch.setattr(devices.subprocess, "run", lambda *_, **__: probe)
    assert devices.usable_gpus.__wrapped__() == usable


def test_a_cluster_counts_the_gpus_that_its_nodes_can_use(monkeypatch):
    def gpus(**usable):
        offered = {"Resources": {"CPU": 4, "GPU": 2}}
        listed = [{"NodeID": name, "NodeManagerHostname": name, **offered} for name in usable]
        monkeypatch.setattr(nodes, "working_nodes", lambda: listed)
        monkeypatch.setattr(nodes, "usable_gpu_count", usable.get)
        return cluster.Cluster(None, None, "auto").gpus()

    assert (gpus(a=2, b=2), gpus(a=0, b=0)) == (4, 0)
    with pytest.raises(InputError, match=r"node b offers more .* --num-gpus 1"):
        gpus(a=2, b=1)


def test_a_worker_without_a_gpu_sees_none(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    monkeypatch.setenv("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "16")
    actors._Worker(torch.get_num_threads(), has_gpu=False)
    assert os.environ["CUDA_VISIBLE_DEVICES"] == ""


def test_several_taggers_share_a_gpu_as_far_as_the_cores_allow():
    tagging, evaluation = Sizing(per_gpu=4), Sizing(max_on_cpus=4)
    assert [default_count(cores, 2, tagging) for cores in (1, 6, 64)] == [2, 6, 8]
    assert [default_count(16, gpus, evaluation) for gpus in (0, 1, 8)] == [4, 1, 8]


def test_a_pass_is_sized_from_the_cards_memory():
    sizes = [micro_batch_size(gigabytes * 10**9, 406_000_000) for gigabytes in (8, 24, 36, 80)]
    assert sizes == sorted(sizes) and sizes[0] == 1
    assert 8 < sizes[2] <= 128 < sizes[3]  # 128 were seen to hold 36 GB


def test_ray_train_gives_up_on_a_node_that_does_not_come_back():
    from training.launcher import failure_config

    limits = failure_config(timeout=1800)
    assert (limits.max_failures, limits.max_preemption_failures) == (0, 0)
    assert limits.controller_failure_limit == 30


def test_cudnn_attention_is_off():
    devices.disable_cudnn_attention()
    assert not torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize("decoding", ["pairs", "choices", "beam"])
def test_temporalbart_answers_under_autocast_as_in_fp32(tiny_model, decoding):
    model = thenwhat.load(tiny_model, decoding=decoding)
    events = [thenwhat.Event(text[3:], text) for text in EVENTS]
    exact = model.rank(events, 6), model.insert(events[:2], events[2])
    with torch.autocast("cpu", torch.bfloat16):
        rounded = model.rank(events, 6), model.insert(events[:2], events[2])
    scores = ([item.score for item in ranked] for ranked, _ in (rounded, exact))
    assert next(scores) == pytest.approx(next(scores), abs=0.2)
    assert rounded[1].probabilities == pytest.approx(exact[1].probabilities, abs=0.05)


def test_the_other_kinds_of_model_answer_under_autocast(
    tiny_model, tiny_gpt2, tiny_roberta, tmp_path
):
    from tests.rankers import exported, ranker_objective
    from thenwhat.models import TRAINED
    from thenwhat.models.gpt2 import model as gpt2
    from thenwhat.protocols import Gap, Sampling

    events = [thenwhat.Event(text[3:], text) for text in EVENTS]
    writers = [
        TRAINED["temporalbart-indexed"].load(tiny_model, "beam", 4),
        gpt2.load(tiny_gpt2, False),
    ]
    rankers = [
        thenwhat.load(exported(ranker_objective(name, tiny_roberta), tmp_path / name))
        for name in ("ranknet", "listwise", "mcm", "bere")
    ]
    with torch.autocast("cpu", torch.bfloat16):
        for writer in writers:
            assert writer.fill([Gap(events, 1)], Sampling())[0][0]
            assert len(writer.place_scores([(events[:2], events[2])])[0]) == 3
        for ranker in rankers:
            assert sorted(ranker.order(events).order) == [0, 1, 2]
