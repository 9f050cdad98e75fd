"""The installed command on its own Prefect and Ray, with two ZeRO workers and a tiny model."""

import contextlib
import ipaddress
import re
import shutil
import signal
import socket
import sqlite3

import pytest

from storage import runs
from tests.flows.commands import (
    MODELS,
    OWN_PREFECT,
    answers,
    forked,
    ids_and_rows,
    installed,
    json_of,
    losses,
    states,
    still_running,
    store_in,
    without_store,
)
from tests.helpers import json_lines, wait_until
from tests.needs import program


@pytest.fixture(scope="module")
def user(folder, tmp_path_factory):
    return without_store(folder, tmp_path_factory.mktemp("installed") / "user")


@pytest.fixture(scope="module")
def whole_run(user, command):
    keep_database = [*OWN_PREFECT, f"PREFECT_HOME={user / 'prefect'}"]
    return installed(user, *command, "--workers=2", "--json", sockets=True, under=keep_database)


def test_two_zero_ranks_give_what_one_process_does(user, whole_run, folder, reference):
    store, expected = store_in(user), store_in(folder)
    assert states(whole_run) == list(dict.fromkeys(states(reference)))
    [log] = (user / "thenwhat-store" / "logs").iterdir()
    assert "world_size=2" in log.read_text()
    assert ids_and_rows(store, "sample") == ids_and_rows(expected, "sample")
    assert losses(store) == pytest.approx(losses(expected), abs=1e-4)
    assert answers(store) == answers(expected)


def test_the_run_is_quiet_local_and_tidy(whole_run):
    assert whole_run.used_ray
    # A slow machine gets more of the indented progress lines.
    assert sum(not line.startswith("  ") for line in whole_run.stderr.splitlines()) < 20
    addresses = [ipaddress.ip_address(ip.removeprefix("::ffff:")) for ip in whole_run.addresses]
    assert addresses
    assert all(address.is_loopback for address in addresses), addresses
    wait_until(lambda: not still_running(whole_run.processes), 20)


def test_the_table_is_a_prefect_artifact(user, whole_run):
    with contextlib.closing(sqlite3.connect(user / "prefect/prefect.db")) as db:
        [(kind, data)] = db.execute("SELECT type, data FROM artifact WHERE key = 'scores'")
    assert kind == "table"
    assert "unchanged-input" in data


def test_the_same_command_reuses_everything_without_ray_or_prefects_database(
    copy, command, reference
):
    models = f"--set=models={','.join(MODELS)}"
    again = installed(copy, *command, models, under=[*OWN_PREFECT, "PYTHONPROFILEIMPORTTIME=1"])
    assert not again.used_ray
    # Every process of the command lists its imports, on its standard error or in the log.
    log = store_in(copy).local_path(runs.log_path(runs.find_run(store_in(copy)).id)).read_text()
    imported = set(re.findall(r"^import time:.*\| +(\w+)", again.stderr + log, re.MULTILINE))
    assert {"thenwhat", "uvicorn"} <= imported
    assert not imported & {"ray", "torch", "transformers", "deepspeed"}
    assert "Version v1" in again.stdout
    rows = json_of(copy, "status")
    assert rows == [{**row, "state": "reused"} for row in json_lines(reference.stdout)]


@pytest.mark.slow
def test_the_demo_calls_nobody_once_its_model_is_cached(tiny_bart, tmp_path, monkeypatch):
    cached = tmp_path / "hub" / "models--facebook--bart-base"
    shutil.copytree(tiny_bart, cached / "snapshots" / ("0" * 40))
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text("0" * 40)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.delenv("HF_HUB_OFFLINE")
    trace = [
        program("strace"),
        "-fqq",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto",
        "-o",
        "calls",
    ]
    done = installed(tmp_path, "demo", under=[*OWN_PREFECT, *trace])
    page = (tmp_path / "thenwhat-store/reports/v1.html").read_text()
    assert all("smoke test" in text for text in (done.stderr, done.stdout, page))
    pattern = r'port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"(?:::ffff:)?([^"]+)"'
    called = set(re.findall(pattern, (tmp_path / "calls").read_text()))
    assert called
    # Port 53 is a name look-up, which a resolver on loopback would pass on.
    assert all(ipaddress.ip_address(ip).is_loopback and port != "53" for port, ip in called), called

    # With nothing to rebuild, it does not even need the model's weights.
    (cached / "snapshots" / ("0" * 40) / "model.safetensors").unlink()
    with socket.create_server(("127.0.0.1", 0)) as hub:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.getsockname()[1]}")
        again = installed(tmp_path, "demo", "--json", under=OWN_PREFECT)
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):  # nothing has connected
            hub.accept()
    assert ({state for _, state in states(again)}, again.used_ray) == ({"reused"}, False)


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_training_and_leaves_no_process(copy, command, workers):
    sent = []

    def interrupt(driver):
        if not sent and any(copy.glob("thenwhat-store/checkpoints/*/step-*.json")):
            sent.append(driver.send_signal(signal.SIGINT))
            driver.wait(30)

    endless = [*command, "--set=train.steps=100000", f"--workers={workers}", "--json"]
    done = installed(copy, *endless, code=130, meanwhile=interrupt, under=OWN_PREFECT)
    assert states(done)[-1] == ("train", "failed")
    assert done.used_ray == (workers > 1)
    wait_until(lambda: not still_running(done.processes), 20)
    assert "thenwhat rerun train --onward" in forked(copy, "status").stdout
