"""The installed command on real Prefect, Ray and two ZeRO workers, with a tiny model."""

import contextlib
import ipaddress
import re
import shutil
import signal
import sqlite3

import pytest

from tests.flows.driving import (
    INDEXED,
    MODELS,
    made,
    query,
    states,
    still_running,
    store_in,
    succeeds,
    watched,
)
from tests.flows.report.versions import exported_predictions
from tests.helpers import json_lines, thenwhat, wait_until
from tests.needs import program
from tests.training.boards import board_scalars

pytestmark = pytest.mark.slow


def test_every_stage_is_built(folder, first):
    stages = [
        "ingest",
        "extract",
        "chain",
        "prepare",
        "sample",
        "train",
        "train",
        "evaluate",
        "report",
    ]
    assert states(first) == [(stage, "built") for stage in stages]
    assert thenwhat("status", "--json", cwd=folder).stdout == first.stdout


def test_the_run_is_quiet_local_and_tidy(folder, first):
    assert first.used_ray
    assert len(first.stderr.splitlines()) < 20
    [log] = (folder / "thenwhat-store" / "logs").iterdir()
    assert "world_size=2" in log.read_text()
    addresses = [ipaddress.ip_address(one.removeprefix("::ffff:")) for one in first.addresses]
    assert addresses
    assert all(address.is_loopback for address in addresses), addresses
    wait_until(lambda: not still_running(first), 20)


def test_scores_follow_from_the_kept_predictions(folder, first):
    rows = query(
        folder,
        """SELECT system, benchmark, value, n, setting, count(*) AS count,
                  100 * avg(pairwise_accuracy) AS mean
           FROM scores JOIN predictions USING (system, benchmark)
           WHERE subset = 'all' AND metric = 'pairwise_accuracy' GROUP BY ALL""",
    )
    assert {row["system"] for row in rows} == {"random", "unchanged-input", *MODELS}
    assert len(rows) == 8
    for row in rows:
        assert (row["value"], row["n"]) == (pytest.approx(row["mean"], abs=0.01), row["count"])
        # The corpus held a CaTeRS story, so not even that score is zero-shot.
        assert (row["setting"] == "in-domain") == (row["system"] in MODELS)
    sample = json_lines(first.stdout)[4]
    assert sample["counts"]["passages removed as evaluation stories"] == 1


def test_the_report_and_tensorboard_have_the_training_curves(folder, first):
    steps = json_lines(thenwhat("report", "--training", "--json", cwd=folder).stdout)
    own, store = [step for step in steps if step["system"] == INDEXED], store_in(folder)
    validations = {step["step"]: step["validation"] for step in own if step["validation"]}
    [kept] = (step["step"] for step in own if step["kept"])
    assert (len(steps), [*validations]) == (40, [10, 20])
    assert validations[kept] == max(validations.values())
    shown = board_scalars(store, f"tensorboard/{INDEXED}/{made(store, 'train').artifact}")
    for name in ("loss", "rate", "examples_per_second"):
        assert shown[name] == pytest.approx({step["step"]: step[name] for step in own})


def test_the_table_is_a_prefect_artifact(folder, first):
    with contextlib.closing(sqlite3.connect(folder / "prefect/prefect.db")) as db:
        [(kind, data)] = db.execute("SELECT type, data FROM artifact WHERE key = 'scores'")
    assert kind == "table"
    assert "unchanged-input" in data


def test_the_same_command_reuses_everything_without_ray_or_prefects_database(copy, command, first):
    again = watched(copy, *command, f"--set=models={','.join(MODELS)}")
    assert (again.code, again.used_ray) == (0, False)
    assert "Version v1" in again.stdout
    rows = json_lines(thenwhat("status", "--json", cwd=copy).stdout)
    assert rows == [{**row, "state": "reused"} for row in json_lines(first.stdout)]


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
    done = succeeds(tmp_path, "demo", under=trace)
    page = (tmp_path / "thenwhat-store/reports/v1.html").read_text()
    assert all("smoke test" in text for text in (done.stderr, done.stdout, page))
    pattern = r'port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"(?:::ffff:)?([^"]+)"'
    called = set(re.findall(pattern, (tmp_path / "calls").read_text()))
    assert called
    # Port 53 is a name look-up, which a resolver on loopback would pass on.
    assert all(ipaddress.ip_address(ip).is_loopback and port != "53" for port, ip in called), called


def test_ctrl_c_stops_training_and_leaves_no_process(copy, command):
    sent = []

    def interrupt(driver):
        if not sent and any(copy.glob("thenwhat-store/checkpoints/*/step-*.json")):
            sent.append(driver.send_signal(signal.SIGINT))
            driver.wait(30)

    done = watched(copy, *command, "--set=train.steps=100000", "--json", meanwhile=interrupt)
    assert (done.code, states(done)[-1]) == (130, ("train", "failed"))
    wait_until(lambda: not still_running(done), 20)
    assert "thenwhat rerun train --onward" in thenwhat("status", cwd=copy).stdout


def test_a_corpus_without_a_chain_fails_clearly(copy, server):
    (copy / "loose.txt").write_text("Rain fell. A dog barked. Somebody laughed.")
    done = watched(copy, "extract", "loose.txt", "--preset=paper")
    assert done.code == 2
    assert done.stderr.splitlines()[-1].startswith("The corpus yields no chain")
    assert "Trying again" not in done.stderr
    assert "yields no chain" in thenwhat("status", cwd=copy).stdout


@pytest.mark.parametrize("model", ["best", "v1"])
def test_order_finds_a_model_by_name(folder, first, model):
    done = thenwhat("order", "Al ate [bold]", "Al woke", "--model", model, cwd=folder)
    assert sorted(line[3:] for line in done.stdout.splitlines()) == ["Al ate [bold]", "Al woke"]


def test_export_merges_and_publishes_no_text(folder, first, tmp_path):
    other = '{"system": "x", "benchmark": "caters", "setting": "zero-shot", "subset": "all", '
    (tmp_path / "scores.jsonl").write_text(other + '"metric": "m", "format": 1}\n')
    for _ in range(2):
        own = json_lines(thenwhat("report", "--export", tmp_path, "--json", cwd=folder).stdout)
    assert len(json_lines((tmp_path / "scores.jsonl").read_text())) == len(own) + 1
    rows = exported_predictions(tmp_path)["caters", "temporalbart", None, "in-domain"]
    assert [sorted(row) for row in rows] == [["doc_id", "example_id", "gold", "predicted"]] * 4


def test_passages_name_their_files(folder, first):
    found = query(folder, "SELECT file FROM documents WHERE text LIKE 'Marta reached%'")
    assert found == [{"file": str(folder / "books" / "the-ferry.txt")}]


def test_a_bad_query_is_bad_input(folder, first):
    done = thenwhat("sql", "SELECT colour FROM events", cwd=folder)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "colour" in done.stderr
