"""Runs that fail, are corrupted, collide or lose their disk end with a clean run's rows."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from storage import runs
from storage.store import Store
from tests import faults
from tests.flows.commands import (
    answers,
    forked,
    ids_and_rows,
    json_of,
    manifest_of,
    shard_times,
    states,
    store_in,
)

pytestmark = pytest.mark.slow


def test_a_failed_stage_is_retried_and_then_says_how_to_resume(copy, folder, command):
    shutil.rmtree(copy / "thenwhat-store/artifacts/sample")
    faults.plan(*({"do": "raise", "file": "artifacts/sample/"} for _ in range(2)))
    done = forked(copy, *command, "--set=retry.times=1", code=1)
    assert done.stderr.count("Trying again in 1 s") == 1
    [failed] = (row for row in json_of(copy, "status") if row["error"])
    assert (failed["stage"], failed["error"]) == ("sample", "RuntimeError: a planned fault")
    assert "Traceback" in (copy / failed["log"]).read_text()

    (copy / "books" / "new.txt").write_text("It is not read. The recorded run never saw it.")
    done = forked(copy, *failed["command"].split()[1:], "--json")
    assert states(done)[:2] == [("sample", "built"), ("train", "reused")]
    assert ids_and_rows(store_in(copy), "sample") == ids_and_rows(store_in(folder), "sample")
    assert answers(store_in(copy)) == answers(store_in(folder))


def test_verify_finds_corruption_and_rerun_repairs_just_that(copy, folder):
    store = store_in(copy)
    cut, changed = manifest_of(store, "extract").files["events"][:2]
    store.write(cut.path, b"PAR1")
    store.write(changed.path, b"x" * changed.size)
    corrupt, before = json_of(copy, "verify", code=1), shard_times(store)
    repairs = {(row["path"], row["repair"]) for row in corrupt}
    assert repairs == {(file.path, "thenwhat rerun extract") for file in (cut, changed)}

    forked(copy, "rerun", "extract")
    assert len(shard_times(store).items() - before.items()) == 2
    forked(copy, "verify")
    assert ids_and_rows(store, "sample") == ids_and_rows(store_in(folder), "sample")
    assert (manifest_of(store, "extract").attempt, runs.find_run(store).first_unfinished()) == (
        2,
        None,
    )


def test_rerun_redoes_an_intact_stage_and_marks_what_it_changes(copy):
    store = store_in(copy)
    before = shard_times(store)
    forked(copy, "rerun", "chain")
    redone = {path for path, _ in shard_times(store).items() - before.items()}
    assert redone == {path for path in before if path.startswith("pool/chain/")}

    run = runs.find_run(store)
    store.replace(runs.record_path(run.id), run.model_copy(update={"data": str(copy / "data")}))
    next(copy.glob("data/caters/*.ann")).write_text("")
    done = forked(copy, "rerun", "prepare")
    assert "thenwhat rerun sample --onward" in done.stderr
    pending = [entry.stage for entry in runs.find_run(store).stages if entry.state == "pending"]
    assert pending == ["sample", "train", "train", "evaluate", "report"]


def test_two_runs_at_once_share_the_work(fresh, folder, options):
    def extract(_):
        return forked(fresh, "extract", "books", *options, "--json")

    with ThreadPoolExecutor() as threads:
        both = list(threads.map(extract, range(2)))
    built = sorted(stage for done in both for stage, state in states(done) if state == "built")
    assert built == ["chain", "extract", "ingest"]
    assert ids_and_rows(store_in(fresh), "chain") == ids_and_rows(store_in(folder), "chain")


@pytest.fixture
def small_disk(fresh):
    with faults.small_disk(fresh / "thenwhat-store") as disk:
        yield disk


def test_a_full_disk_is_named_and_costs_nothing(fresh, folder, options, small_disk):
    extract = ["extract", "books", *options, "--set=retry.times=0"]
    done = forked(fresh, *extract, code=1)
    assert done.stderr.splitlines()[-1].startswith("The disk is full"), done.stderr
    assert not list(small_disk.rglob("*.partial"))
    forked(fresh, "gc")
    before = shard_times(store_in(fresh))
    subprocess.run(["mount", "-o", "remount,size=50m", small_disk], check=True)
    forked(fresh, *extract)
    assert before
    assert before.items() <= shard_times(store_in(fresh)).items()
    assert ids_and_rows(store_in(fresh), "chain") == ids_and_rows(store_in(folder), "chain")


def test_s3_goes_away_and_comes_back(fresh, folder, options, stack, s3_url):
    def outage(stderr):
        if faults.is_hanging():
            stack.process("s3").kill()
            faults.clear()
        elif "Trying again" in stderr and not stack.process("s3"):
            stack.start_s3()

    faults.plan({"do": "hang", "text": "kitten"})
    patient = ["--set=retry.first_delay=5", "--set=retry.times=5", "--workers=1"]
    try:
        done = forked(
            fresh, "extract", "books", *options, *patient, "--store", s3_url, meanwhile=outage
        )
    finally:
        stack.start_s3()
    assert "Trying again" in done.stderr, done.stderr
    assert ids_and_rows(Store(s3_url), "chain") == ids_and_rows(store_in(folder), "chain")
