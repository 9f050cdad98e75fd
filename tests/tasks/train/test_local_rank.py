import os
from functools import partial

import psutil
import pytest

from tasks.runtime.cluster import Cluster
from tasks.train import local_rank
from tasks.train.local_rank import LocalRank, trains_locally
from thenwhat.errors import InputError, TransientError
from thenwhat.srl import find_labeller


@pytest.mark.parametrize(
    ("workers", "address", "gpus", "batch_size", "expected"),
    [
        (None, None, [], 8, True),
        (1, None, [], 8, True),
        (4, None, [], 1, True),
        (2, None, [], 8, False),
        (1, "auto", [], 8, False),
        (1, None, ["0"], 8, False),
    ],
)
def test_only_one_rank_on_this_cpu_skips_ray(
    workers, address, gpus, batch_size, expected, monkeypatch
):
    monkeypatch.setattr(local_rank, "usable_gpus", lambda: gpus)
    assert trains_locally(Cluster(None, workers, address), batch_size) == expected


@pytest.mark.slow
def test_the_process_imports_ahead_runs_one_job_on_loopback_and_ends(tmp_path, monkeypatch):
    monkeypatch.delenv("GLOO_SOCKET_IFNAME")
    rank, seen = LocalRank(), tmp_path / "seen"
    process = rank.start()
    pid = process.submit(os.getpid).result()
    modules = process.submit(eval, "list(__import__('sys').modules)").result()
    assert "transformers.modeling_utils" in modules
    assert not {"ray", "deepspeed", "prefect"} & set(modules)
    assert process.submit(os.getenv, "GLOO_SOCKET_IFNAME").result().startswith("lo")
    rank.run(seen.touch)
    assert seen.exists() and not psutil.pid_exists(pid)


@pytest.mark.slow
def test_a_lost_process_is_replaced_and_the_users_error_stays_as_it_is():
    rank = LocalRank()
    with pytest.raises(TransientError, match=r"hung or was lost.*micro_batch_size"):
        rank.run(partial(os._exit, 1))
    with pytest.raises(InputError, match="no labeller"):
        rank.run(partial(find_labeller, "missing"))
