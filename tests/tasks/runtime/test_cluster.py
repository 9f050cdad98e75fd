import os
import subprocess
import sys

import pytest

from tasks.runtime.cluster import check_address
from tests.helpers import json_lines
from thenwhat.errors import InputError

_TWO_RUNS = """
import json, os, sys
from pathlib import Path
from storage.store import Store
from tasks.runtime.cluster import Cluster

def look(number):
    from ray._private.authentication.authentication_utils import is_token_auth_enabled

    return {
        "answer": number * 10,
        "home": str(Path.home()),
        "mode": Path.home().stat().st_mode & 0o777,
        "inside": [Path.home().resolve() in path.resolve().parents for path in (Path.cwd(), logs)],
        "token": is_token_auth_enabled() and os.environ["RAY_AUTH_TOKEN"],
    }

for number in (1, 2):
    with Cluster(Store(sys.argv[1]), None, None) as cluster:
        cluster.start()
        import ray

        logs = Path(ray.get_runtime_context().get_temp_dir())
        seen = ray.get(ray.remote(look).remote(number))
        with open("seen.jsonl", "a") as file:
            print(json.dumps(seen | {"cpus": ray.cluster_resources()["CPU"]}), file=file)
"""


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    """On one CPU, with a long TMPDIR, a team's Ray settings, and an argument that is not UTF-8."""
    folder = tmp_path_factory.mktemp("a-name-too-long-for-the-path-of-a-socket")
    pinned = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]
    users = {"TMPDIR": str(folder), "RAY_AUTH_MODE": "disabled", "RAY_AUTH_TOKEN": "teams"}
    command = [*pinned, sys.executable, "-c", _TWO_RUNS, os.fsencode(folder) + b"/caf\xe9"]
    subprocess.run(command, cwd=folder, env=os.environ | users, timeout=300, check=True)
    return json_lines((folder / "seen.jsonl").read_text())


@pytest.mark.slow
def test_one_process_can_start_a_ray_for_each_run_as_a_sweep_does(two_runs):
    assert [run["answer"] for run in two_runs] == [10, 20]


@pytest.mark.slow
def test_rays_files_are_in_a_private_folder_that_is_removed(two_runs):
    for run in two_runs:
        assert (run["mode"], run["inside"]) == (0o700, [True, True])
        assert not os.path.exists(run["home"])


@pytest.mark.slow
def test_each_ray_asks_for_a_token_of_its_own(two_runs):
    assert len({run["token"] for run in two_runs} - {False, "teams"}) == 2


@pytest.mark.slow
def test_ray_follows_cpu_affinity(two_runs):
    assert [run["cpus"] for run in two_runs] == [1, 1]


@pytest.mark.parametrize("address", ["head", "head:", "head:²", "head:65536", "ray://head:10001"])
def test_an_address_that_is_not_host_and_port_is_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        check_address(address)
