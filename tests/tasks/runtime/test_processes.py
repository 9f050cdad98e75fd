import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil
import pytest

from tasks.runtime import processes
from tasks.runtime.cluster import check_address
from tasks.runtime.processes import max_processes, process_pool
from tests.helpers import wait_until
from thenwhat.errors import InputError, TransientError

# It has no `__main__` guard, and the folder that it runs in has a tasks.py.
_SCRIPT = """
import os, tempfile, time
from tasks.runtime.processes import process_pool

with process_pool(1) as pool:
    print(pool.submit(os.getpid).result(), pool.submit(tempfile.mkdtemp).result(), flush=True)
    pool.submit(time.sleep, 600).result()
"""


def test_a_worker_returns_results_and_errors_and_reports_its_crash():
    with process_pool(1) as pool:
        assert pool.submit(print, "not the answer", flush=True).result() is None
        with pytest.raises(InputError, match="--ray takes"):
            pool.submit(check_address, "no port").result()
        assert pool.submit(os.getppid).result() == os.getpid()
        for future in (pool.submit(os._exit, 1), pool.submit(os.getpid)):
            with pytest.raises(TransientError, match="crashed or was killed"):
                future.result()


def test_leaving_the_block_ends_busy_workers_and_removes_their_files():
    with process_pool(1) as pool:
        pid, folder = pool.submit(os.getpid).result(), pool.submit(tempfile.mkdtemp).result()
        running, waiting = pool.submit(time.sleep, 600), pool.submit(time.sleep, 600)
        wait_until(running.running)
    assert waiting.cancelled() and not psutil.pid_exists(pid) and not os.path.exists(folder)


def test_workers_do_not_outlive_a_killed_script_or_run_it_again(tmp_path):
    (tmp_path / "script.py").write_text(_SCRIPT)
    (tmp_path / "tasks.py").write_text("raise SystemExit(1)")
    command = [sys.executable, "-P", "script.py"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as script:
        pid, folder = script.stdout.readline().split()
        worker = psutil.Process(int(pid))
        assert worker.ppid() == script.pid
        script.kill()
    wait_until(lambda: not os.path.exists(folder), seconds=60)
    with suppress(psutil.NoSuchProcess):
        assert worker.status() == psutil.STATUS_ZOMBIE


def test_a_containers_memory_limits_the_processes(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "usable_cpus", lambda: 2)
    monkeypatch.setattr(processes, "_MEMORY_LIMIT", limit := tmp_path / "memory.max")
    limit.write_text("max\n")
    assert max_processes() == 2
    limit.write_text(f"{2**29}\n")
    assert max_processes() == 1
