"""Run the installed command, and look into the store that it leaves."""

import contextlib
import signal
import subprocess
import time
from types import SimpleNamespace

import psutil

from storage import artifacts, runs
from storage.store import Store
from tests.helpers import COMMAND, json_lines, thenwhat

PLAIN, INDEXED = MODELS = ["temporalbart", "temporalbart-indexed"]
_TABLES = {
    "ingest": ["documents"],
    "extract": ["events", "set_aside"],
    "chain": ["chains"],
    "sample": ["train", "validation", "held-out"],
}


def watched(folder, *arguments, meanwhile=lambda driver: None, under=(), sockets=False):
    """Run the command, noting every process under it, and if asked the addresses that they use."""
    out, err = folder / "out.log", folder / "err.log"
    with out.open("w") as stdout, err.open("w") as stderr:
        command = [*under, COMMAND, *map(str, arguments)]
        driver = subprocess.Popen(
            command, cwd=folder, stdout=stdout, stderr=stderr, preexec_fn=_hear_interrupts
        )
    processes, names, addresses = set(), set(), set()
    deadline = time.monotonic() + 600
    try:
        while driver.poll() is None:
            assert time.monotonic() < deadline, err.read_text()
            with contextlib.suppress(psutil.Error):
                processes |= {top := psutil.Process(driver.pid), *top.children(recursive=True)}
            for process in processes:
                with contextlib.suppress(psutil.Error):
                    names.add(process.name())
            if sockets and "raylet" in names:
                pids = {process.pid for process in processes}
                own = (one for one in psutil.net_connections() if one.pid in pids)
                addresses |= {(socket.raddr or socket.laddr).ip for socket in own}
            meanwhile(driver)
            with contextlib.suppress(subprocess.TimeoutExpired):
                driver.wait(1)
    finally:
        driver.kill()
    return SimpleNamespace(
        code=driver.returncode,
        stdout=out.read_text(),
        stderr=err.read_text(),
        used_ray="raylet" in names,
        addresses=addresses,
        processes=processes,
    )


def _hear_interrupts():
    """A shell makes a job in the background ignore them."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def still_running(done):
    def is_running(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(is_running, done.processes))


def succeeds(folder, *arguments, **options):
    done = watched(folder, *arguments, **options)
    assert done.code == 0, done.stderr
    return done


def query(folder, sql, *options):
    return json_lines(thenwhat("sql", sql, "--json", *options, cwd=folder).stdout)


def states(done):
    return [(row["stage"], row["state"]) for row in json_lines(done.stdout)]


def store_in(folder):
    return Store(str(folder / "thenwhat-store"))


def made(store, stage):
    """What the newest run has for a stage: of `train`, its last model."""
    return artifacts.load(store, runs.find_run(store).entries(stage)[-1].result)


def rows(store, stage, table):
    return list(store.read_rows(made(store, stage).files.get(table, [])))


def ids_and_rows(store, through):
    stages = list(_TABLES)[: list(_TABLES).index(through) + 1]
    return {
        stage: [made(store, stage).artifact, *(rows(store, stage, t) for t in _TABLES[stage])]
        for stage in stages
    }


def losses(store):
    return [step["loss"] for step in rows(store, "train", "history")]


def answers(store):
    return [row for row in rows(store, "evaluate", "predictions") if row["system"] != PLAIN]


def shard_times(store):
    return {path: listed.modified for path, listed in store.files_under("pool").items()}
