import subprocess
import sys

import pytest

_TWO_RUNS = """
import sys
from storage.store import Store
from tasks.cluster import Cluster

for number in (1, 2):
    with Cluster(Store(sys.argv[1]), None, None) as cluster:
        cluster.start()
        import ray

        print("answer", ray.get(ray.remote(lambda given: given * 10).remote(number)))
"""


@pytest.mark.slow
def test_one_process_can_start_a_ray_for_each_run_as_a_sweep_does(tmp_path):
    command = [sys.executable, "-c", _TWO_RUNS, str(tmp_path / "store")]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    answers = [line for line in done.stdout.splitlines() if line.startswith("answer")]
    assert (done.returncode, answers) == (0, ["answer 10", "answer 20"]), done.stderr
