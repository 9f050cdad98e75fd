"""Run pipeline commands, and look into the store that they leave.

`installed` is the real command on real Ray. `forked` is many times cheaper, and is for every test
that is not about Ray or about starting up. Both assert the exit code, which is 0 unless told.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from storage import artifacts, runs
from storage.store import Store
from tests.flows import fork_server
from tests.helpers import COMMAND, json_lines

PLAIN, INDEXED = MODELS = ["temporalbart", "temporalbart-indexed"]
# As `under`, for a command that is to start a Prefect server of its own.
OWN_PREFECT = [
    "env",
    "-u",
    "PREFECT_API_URL",
    "-u",
    "PREFECT_API_AUTH_STRING",
    "-u",
    "PREFECT_HOME",
]
_TIMEOUT_SECONDS = 600
_TABLES = {
    "ingest": ["documents"],
    "extract": ["events", "set_aside"],
    "chain": ["chains"],
    "sample": ["train", "validation", "held-out"],
}


class Finished(NamedTuple):
    stdout: str
    stderr: str
    used_ray: bool
    processes: set[psutil.Process]  # the command, and all that ran under it
    addresses: set[str]  # that they listened on or called


def installed(folder, *arguments, code=0, meanwhile=lambda driver: None, under=(), sockets=False):
    """`under` is a command to wrap it in, and `sockets` asks for the addresses in use."""
    processes, names, addresses = set(), set(), set()
    with _output_folder() as outputs:
        with (outputs / "stdout").open("w") as stdout, (outputs / "stderr").open("w") as stderr:
            driver = subprocess.Popen(
                [*under, COMMAND, *map(str, arguments)],
                cwd=folder,
                stdout=stdout,
                stderr=stderr,
                # A shell makes its background jobs ignore Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        try:
            while driver.poll() is None and time.monotonic() < deadline:
                with contextlib.suppress(psutil.Error):
                    top = psutil.Process(driver.pid)
                    processes |= {top, *top.children(recursive=True)}
                for process in processes:
                    with contextlib.suppress(psutil.Error):
                        names.add(process.name())
                if sockets and "raylet" in names:
                    addresses |= _addresses_of(processes)
                meanwhile(driver)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    driver.wait(1)
        finally:
            driver.kill()
        stdout, stderr = _read_outputs(outputs)
    assert driver.returncode == code, stderr
    return Finished(stdout, stderr, "raylet" in names, processes, addresses)


def forked(folder, *arguments, code=0, meanwhile=lambda stderr: None):
    """See `fork_server`. Only the tests in `end_to_end/` have one running."""
    with _output_folder() as outputs:
        call = [str(argument) for argument in arguments], folder, dict(os.environ), outputs
        driver = fork_server.CONTEXT.Process(target=fork_server.run_command, args=call)
        driver.start()
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        try:
            while driver.is_alive() and time.monotonic() < deadline:
                meanwhile((outputs / "stderr").read_text())
                driver.join(0.5)
        finally:
            driver.kill()
        stdout, stderr = _read_outputs(outputs)
        assert driver.exitcode == code, stderr
        return Finished(stdout, stderr, (outputs / "ray").exists(), set(), set())


@contextlib.contextmanager
def _output_folder():
    with tempfile.TemporaryDirectory() as folder:
        for name in ("stdout", "stderr"):
            Path(folder, name).touch()
        yield Path(folder)


def _read_outputs(outputs):
    return (outputs / "stdout").read_text(), (outputs / "stderr").read_text()


def _addresses_of(processes):
    pids = {process.pid for process in processes}
    sockets = (socket for socket in psutil.net_connections() if socket.pid in pids)
    return {(socket.raddr or socket.laddr).ip for socket in sockets}


def still_running(processes):
    def is_running(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return [process for process in processes if is_running(process)]


def json_of(folder, *arguments, code=0):
    return json_lines(forked(folder, *arguments, "--json", code=code).stdout)


def query(folder, sql):
    return json_of(folder, "sql", sql)


def states(done):
    return [(row["stage"], row["state"]) for row in json_lines(done.stdout)]


def without_store(folder, destination):
    return shutil.copytree(folder, destination, ignore=lambda *_: ["thenwhat-store"])


def store_in(folder):
    return Store(str(folder / "thenwhat-store"))


def manifest_of(store, stage):
    """The newest run's result for a stage: for `train`, its last model."""
    return artifacts.load(store, runs.find_run(store).entries(stage)[-1].result)


def rows(store, stage, table):
    return list(store.read_rows(manifest_of(store, stage).files.get(table, [])))


def ids_and_rows(store, through):
    stages = list(_TABLES)[: list(_TABLES).index(through) + 1]
    return {
        stage: [
            manifest_of(store, stage).artifact,
            *(rows(store, stage, t) for t in _TABLES[stage]),
        ]
        for stage in stages
    }


def losses(store):
    return [step["loss"] for step in rows(store, "train", "history")]


def answers(store):
    return [row for row in rows(store, "evaluate", "predictions") if row["system"] != PLAIN]


def shard_times(store):
    return {path: listed.modified for path, listed in store.files_under("pool").items()}
