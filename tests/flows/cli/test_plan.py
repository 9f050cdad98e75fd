"""What `--dry-run` prints before there is a store."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from storage.store import Store
from tests.helpers import SAMPLE, json_lines, thenwhat

pytestmark = pytest.mark.slow  # they import Prefect, but start nothing


def test_it_writes_nothing_and_starts_nothing(tmp_path):
    program = """import sys
sys.modules.update(dict.fromkeys(["ray", "torch"]))
def refuse(event, _):
    assert event not in ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(refuse)
from flows.cli import main
main()"""
    command = [sys.executable, "-c", program, "extract", SAMPLE, "--dry-run", "--json"]
    [plan] = json_lines(subprocess.check_output(command, cwd=tmp_path, text=True))
    assert (len(plan["files"]), plan["config"]["sample.deletion"]) == (2, 0.15)
    assert plan.keys() >= {"files", "passed_over", "benchmarks", "config", "read"}
    assert not list(tmp_path.iterdir())


def test_it_shows_changes_size_downloads_and_why_a_benchmark_will_not_run(tiny_bart, tmp_path):
    cached = tmp_path / "hub" / "models--us--tiny"
    (snapshot := cached / "snapshots" / ("0" * 40)).mkdir(parents=True)
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text(snapshot.name)
    shutil.copy(tiny_bart / "config.json", snapshot)
    (tmp_path / "a.txt").write_text("Al woke. Al left.")
    (tmp_path / "run.json").write_text(json.dumps({"train": {"steps": 5, "seed": 0}}))

    def shown():
        arguments = ["run", "a.txt", "--config=run.json", "--set=train.base=us/tiny", "--dry-run"]
        env = os.environ | {"HF_HUB_CACHE": str(cached.parent)}
        return thenwhat(*arguments, cwd=tmp_path, env=env).stdout

    config, corpus, stages, downloads, benchmarks = shown().split("\n\n")
    assert config.splitlines()[1:] == [
        "  train.steps = 5 (was 700)",
        "  train.base = us/tiny (was facebook/bart-base)",
    ]
    assert corpus.startswith("Corpus: 1 file, 17 bytes")
    assert stages.count("build") == 8
    assert downloads == "Downloads:\n  us/tiny (size unknown)"
    assert benchmarks.startswith("Benchmarks: timex, held-out\n  Will not run: caters")
    assert "thenwhat data fetch caters" in benchmarks

    shutil.copytree(tiny_bart, snapshot, dirs_exist_ok=True)
    assert "Downloads: none" in shown()


def test_it_shows_how_each_file_begins(tmp_path):
    (tmp_path / "a.csv").write_text("Tales\nId;Story\n7;Al woke. Al left.\n8;\n", "utf-16")
    (tmp_path / "b.tsv").write_text("id\ttale\n1\tBo woke. Bo left.\n")
    shown = thenwhat("extract", ".", "--dry-run", cwd=tmp_path).stdout
    assert 'semicolon-separated, header on line 2, from "Story"' in shown
    assert "[7] Al woke. | Al left." in shown
    assert "ingest.text_columns=NAME" in shown
    setting = "--set=ingest.text_columns=story,tale"
    [plan] = json_lines(
        thenwhat("extract", ".", "--dry-run", "--json", setting, cwd=tmp_path).stdout
    )
    assert [row.get("begins") or row["reason"] for row in plan["read"]] == [
        ["Al woke.", "Al left."],
        "bad record",
        ["Bo woke.", "Bo left."],
    ]


def test_it_names_the_store_that_it_skips_and_reads_any_file_name(tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.txt")).write_text("Al woke. Al left.")
    Store(str(tmp_path / "other")).initialise()
    done = thenwhat("extract", ".", "--dry-run", cwd=tmp_path)
    assert "Al woke. | Al left." in done.stdout
    assert f"Skipped the store {tmp_path}/other." in done.stderr
