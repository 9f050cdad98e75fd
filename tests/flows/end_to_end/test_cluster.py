"""A Ray cluster of two nodes on this machine, whose homes and caches are their own."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path
from secrets import token_hex

import psutil
import pytest

from storage.store import Store
from tests import faults
from tests.flows.commands import (
    answers,
    ids_and_rows,
    installed,
    losses,
    store_in,
)
from tests.helpers import COMMAND, json_lines, wait_until
from tests.needs import free_ports
from tests.training.boards import board_scalars

pytestmark = pytest.mark.slow

# `ray start --address` refuses a cluster that is bound to loopback.
_JOIN = """
import signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams

any_ports = dict(min_worker_port=0, max_worker_port=0, node_manager_port=0)
place = dict(gcs_address=sys.argv[1], node_ip_address="127.0.0.1", dashboard_agent_listen_port=None)
node = Node(RayParams(num_cpus=1, object_store_memory=2**27, **place, **any_ports), head=False)
print("runtime started")
signal.pause()
"""


def kill_node(node):
    with contextlib.suppress(psutil.NoSuchProcess):
        for process in [node, *node.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
    node.wait()


@pytest.fixture(scope="module")
def cluster(s3):
    address = f"127.0.0.1:{(port := free_ports(1))}"
    with contextlib.ExitStack() as running:
        running.enter_context(pytest.MonkeyPatch.context()).setenv("RAY_AUTH_TOKEN", token_hex())
        root = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="tw-", dir="/tmp")))

        def start(name, *command):
            (home := root / name).mkdir()
            (home / "ray_bootstrap_config.yaml").write_text("{}")
            variables = {
                "HOME": str(home),
                "XDG_CACHE_HOME": str(home / "cache"),
                "FAULTY_NODE": name,
                "PYTHONUNBUFFERED": "1",
                "RAY_USAGE_STATS_REPORT_URL": "disabled:",
                "RES_OPTIONS": "attempts:0",  # torch would ask DNS for the name of 127.0.0.1
            }
            with (home / "log").open("w") as log:
                node = psutil.Popen(
                    command, cwd=home, env=os.environ | variables, stdout=log, stderr=log
                )
            running.callback(kill_node, node)
            wait_until(lambda: "runtime started" in (home / "log").read_text(), 120)
            return node

        head = ["--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={root}"]
        start("a", Path(COMMAND).with_name("ray"), "start", "--block", "--num-cpus=1", *head)
        yield address, start("b", sys.executable, "-c", _JOIN, address)


def test_a_store_that_the_nodes_cannot_see_is_refused(fresh, options, cluster):
    # To each process this is a different folder.
    private = "--store=/proc/self/cwd/store"
    done = installed(fresh, "doctor", *options, private, "--ray", cluster[0], "--json", code=1)
    failed = [row for row in json_lines(done.stdout) if not row["ok"]]
    assert [row["check"] for row in failed] == ["store", "store"], done.stderr
    done = installed(fresh, "extract", "books", *options, private, "--ray", cluster[0], code=2)
    assert "cannot see the store" in done.stderr, done.stderr


def test_doctor_tries_every_node(fresh, options, cluster, s3_url):
    where = ["--store", s3_url, "--ray", cluster[0]]
    findings = json_lines(
        installed(fresh, "doctor", *options, *where, "--prefetch", "--json").stdout
    )
    on_each = ["versions", "devices", "store", "labeller", "base model"]
    expected = [*(check for check in on_each for _ in "ab"), "all-reduce", "checkpoint"]
    assert [row["check"] for row in findings] == expected


def test_every_stage_runs_through_s3_alone(fresh, folder, command, cluster, s3_url):
    done = installed(fresh, *command, "--workers=2", "--store", s3_url, "--ray", cluster[0])
    store, clean = Store(s3_url), store_in(folder)
    assert not done.used_ray
    assert ids_and_rows(store, "sample") == ids_and_rows(clean, "sample")
    assert losses(store) == pytest.approx(losses(clean), abs=1e-4)
    assert answers(store) == answers(clean)
    assert list(board_scalars(store, "tensorboard")["loss"].values()) == pytest.approx(
        losses(store)
    )


def test_a_lost_node_loses_no_row(fresh, folder, options, cluster, s3_url):
    def lose_the_node(driver):
        if faults.is_hanging():
            kill_node(cluster[1])
            faults.clear()

    # Node a waits for its turn, so that b is sure to be in the middle of a shard.
    faults.plan({"do": "hang", "text": "", "node": "b"}, {"do": "idle", "text": "", "node": "a"})
    strict = ["--set=extract.max_set_aside=0", "--set=retry.times=0", "--workers=2"]
    where = ["--store", s3_url, "--ray", cluster[0]]
    installed(fresh, "extract", "books", *options, *strict, *where, meanwhile=lose_the_node)
    assert not cluster[1].is_running() or cluster[1].status() == psutil.STATUS_ZOMBIE
    assert ids_and_rows(Store(s3_url), "chain") == ids_and_rows(store_in(folder), "chain")


def test_a_cluster_that_is_not_there_is_named(fresh, options):
    done = installed(fresh, "doctor", *options, "--ray", f"127.0.0.1:{free_ports(1)}", code=1)
    assert "No Ray cluster answers" in done.stderr
