"""A command on a Prefect of its own, when it cannot start or is told to stop."""

import contextlib
import os
import signal
import socket
import time
from pathlib import Path

import psutil
import pytest

from storage import runs
from tests import faults
from tests.flows.commands import (
    installed,
    still_running,
    store_in,
)
from tests.helpers import COMMAND, SAMPLE, thenwhat, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def proxy(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{listener.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        yield listener


def test_behind_a_proxy_a_run_starts_and_sigterm_to_all_stops_it(tmp_path, proxy, monkeypatch):
    for name, value in faults.environment(tmp_path / "faults").items():
        monkeypatch.setenv(name, value)
    store = store_in(tmp_path)
    store.write("prefect/prefect.db", b"An older release kept its database here. " * 100)
    faults.plan({"do": "hang", "text": "kitten"})

    def terminate(driver):
        if faults.is_hanging():
            os.killpg(driver.pid, signal.SIGTERM)
            driver.wait(20)

    command = ["extract", SAMPLE, "--workers=1"]
    done = installed(
        tmp_path, *command, code=-signal.SIGTERM, meanwhile=terminate, under=["setsid"]
    )
    run = runs.find_run(store)
    stopped = run.first_unfinished()
    assert (stopped.stage, stopped.error) == ("extract", "The run was interrupted.")
    # Prefect's server was still there to hear of it.
    assert "Finished in state Crashed('Execution was aborted by a termination" in (
        store.local_path(runs.log_path(run.id)).read_text()
    )
    wait_until(lambda: not still_running(done.processes), 20)
    with pytest.raises(BlockingIOError):  # nothing has connected
        proxy.accept()


def test_a_full_disk_is_named(tmp_path):
    with faults.small_disk(tmp_path / "thenwhat-store") as disk:
        (disk / "filler").write_bytes(bytes(120 * 1024))
        done = installed(tmp_path, "extract", SAMPLE, code=1)
    assert done.stderr.splitlines()[-1].startswith("The disk is full"), done.stderr
    wait_until(lambda: not still_running(done.processes), 20)


@pytest.mark.parametrize("service", ["uvicorn", "agent"])
def test_nothing_survives_a_kill_while_prefect_or_ray_is_starting(service, tmp_path):
    def is_service(process):
        with contextlib.suppress(psutil.Error):
            return service in " ".join(process.cmdline()).lower() and process.name() != "raylet"

    driver = psutil.Popen([COMMAND, "extract", SAMPLE], cwd=tmp_path)
    try:
        while not (services := list(filter(is_service, family := driver.children(recursive=True)))):
            assert driver.poll() is None
            time.sleep(0.05)
        folder = Path(services[0].cwd()).parent
    finally:
        driver.kill()
        driver.wait()
    wait_until(lambda: not still_running(family), 20)
    assert not folder.exists()


def test_a_store_that_is_away_at_the_start_is_tried_again_and_named():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        keys = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"}
        env = os.environ | keys | {"AWS_ENDPOINT_URL_S3": endpoint, "AWS_MAX_ATTEMPTS": "1"}
        retry = "--set=retry.times=1", "--set=retry.first_delay=0"
        done = thenwhat("extract", SAMPLE, "--store=s3://bucket/store", *retry, env=env)
    assert (done.returncode, done.stderr.count("Trying again")) == (1, 1), done.stderr
    assert endpoint in done.stderr.splitlines()[-1]
