"""Runs that are killed, hang, collide or lose their disk end with a clean run's rows."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from storage import runs
from storage.store import Store
from tests import faults
from tests.flows.driving import (
    INDEXED,
    answers,
    ids_and_rows,
    losses,
    made,
    query,
    rows,
    shard_times,
    states,
    still_running,
    store_in,
    succeeds,
    watched,
)
from tests.helpers import json_lines, thenwhat, wait_until
from training import state as saved

pytestmark = pytest.mark.slow

# A stage, and the write that is about to be done when the driver is killed.
_KILLS = [
    ("ingest", "pool/ingest/", 2),
    ("extract", "pool/extract/", 4),
    ("chain", "pool/chain/", 3),
    ("prepare", "artifacts/prepare/", 1),
    ("sample", "artifacts/sample/", 1),
    ("train", "step-00000010.*/exp_avg", 1),
    ("evaluate", "pool/evaluate/", 3),
    ("report", "store/versions/", 1),
]


def test_kill_9_in_every_stage_loses_nothing_and_repeats_nothing(fresh, folder, command, server):
    store, clean, shards, killed = store_in(fresh), store_in(folder), {}, []
    for stage, file, nth in _KILLS:
        # Workers live on as orphans, but for one that is to leave a checkpoint half written.
        faults.plan({"do": "kill the driver", "file": file, "nth": nth, "too": stage == "train"})
        killed.append(watched(fresh, *command, "--workers=1"))
        assert killed[-1].code == -9, killed[-1].stderr
        failed = runs.find_run(store).first_unfinished()
        assert (failed.stage, failed.state) == (stage, "failed")
        shards = {p: t for p, t in shard_times(store).items() if p.endswith(".json")} | shards
        if stage == "train":
            [work] = store.local_path("checkpoints").iterdir()
            first_steps = saved.newest_whole(store, f"checkpoints/{work.name}").history
            assert (len(first_steps), len(list(work.glob("step-00000010*/*")))) == (5, 1)
    faults.clear()
    succeeds(fresh, *command, "--workers=2")

    assert shards.items() <= shard_times(store).items()
    # A step that was taken again would have taken another time.
    assert rows(store, "train", "history")[:5] == [step._asdict() for step in first_steps]
    assert ids_and_rows(store, "sample") == ids_and_rows(clean, "sample")
    assert losses(store) == pytest.approx(losses(clean), abs=1e-4)
    assert answers(store) == answers(clean)
    assert store.names_in("versions") == ["v1"]
    wait_until(lambda: not any(map(still_running, killed)), 60)


def test_training_outlives_a_pause_a_lost_worker_and_a_hung_one(copy, folder, server):
    shutil.rmtree(copy / "thenwhat-store/artifacts/train")
    shutil.rmtree(copy / "thenwhat-store/checkpoints")
    changes = [f"models={INDEXED}", "train.stall_seconds=45", "retry.times=0"]
    train = ["train", "--workers=1", *(f"--set={one}" for one in changes)]
    done = succeeds(copy, *train, "--set=train.max_minutes=0.001", "--json")
    assert states(done)[-1] == ("train", "paused")
    assert "paused at step 1 of 20" in done.stderr
    [work] = store_in(copy).local_path("checkpoints").iterdir()
    [step] = saved.newest_whole(store_in(copy), f"checkpoints/{work.name}").history

    faults.plan(
        {"do": "die", "file": "step-00000010.*/weights"},
        {"do": "hang", "file": "step-00000015.*/weights"},
    )
    done = succeeds(copy, *train, "--set=train.max_minutes=60")
    assert rows(store_in(copy), "train", "history")[0] == step._asdict()
    assert done.stderr.count("Resuming from the last checkpoint") == 2
    assert losses(store_in(copy)) == pytest.approx(losses(store_in(folder)), abs=1e-4)
    assert not list(copy.glob("thenwhat-store/checkpoints/*/step-*"))


def test_a_passage_that_kills_its_worker_is_set_aside(copy, folder, options, server):
    lines = ['{"text": "Vera lit the lamp. Vera read a map."}', '{"text": "Ivo ran. Ivo fell."}']
    (copy / "books" / "new.jsonl").write_text("\n".join(lines))
    faults.plan({"do": "die", "text": "Ivo"})
    succeeds(copy, "extract", "books", *options, "--set=extract.max_set_aside=0.1")
    aside = query(copy, "SELECT text, reason FROM set_aside JOIN documents USING (doc_id)")
    assert aside == [{"text": "Ivo ran. Ivo fell.", "reason": "its worker crashed or was killed"}]
    clean, events = (rows(store_in(one), "extract", "events") for one in (folder, copy))
    new = [event["text"] for event in events if event not in clean]
    assert (new, len(events)) == (["Vera lit the lamp", "Vera read a map"], len(clean) + 2)

    shutil.rmtree(copy / "thenwhat-store/artifacts/extract")
    done = watched(copy, "extract", "books", *options, "--set=extract.max_set_aside=0.01")
    assert (done.code, "past extract.max_set_aside" in done.stderr) == (1, True)


def test_a_failed_stage_is_retried_and_then_says_how_to_go_on(copy, folder, command, server):
    shutil.rmtree(copy / "thenwhat-store/artifacts/sample")
    faults.plan(*({"do": "raise", "file": "artifacts/sample/"} for _ in range(2)))
    done = watched(copy, *command, "--set=retry.times=1")
    assert (done.code, done.stderr.count("Trying again in 1 s")) == (1, 1)
    [failed] = (
        row for row in json_lines(thenwhat("status", "--json", cwd=copy).stdout) if row["error"]
    )
    assert (failed["stage"], failed["error"]) == ("sample", "RuntimeError: a planned fault")
    assert "Traceback" in (copy / failed["log"]).read_text()

    (copy / "books" / "new.txt").write_text("It is not read. The recorded run never saw it.")
    done = succeeds(copy, *failed["command"].split()[1:], "--json")
    assert states(done)[:2] == [("sample", "built"), ("train", "reused")]
    assert ids_and_rows(store_in(copy), "sample") == ids_and_rows(store_in(folder), "sample")
    assert answers(store_in(copy)) == answers(store_in(folder))


def test_verify_finds_damage_and_rerun_repairs_just_that(copy, folder, server):
    store = store_in(copy)
    cut, changed = made(store, "extract").files["events"][:2]
    store.write(cut.path, b"PAR1")
    store.write(changed.path, b"x" * changed.size)
    done, before = thenwhat("verify", "--json", cwd=copy), shard_times(store)
    found = {(row["path"], row["repair"]) for row in json_lines(done.stdout)}
    assert found == {(file.path, "thenwhat rerun extract") for file in (cut, changed)}
    assert done.returncode == 1

    succeeds(copy, "rerun", "extract")
    assert len(shard_times(store).items() - before.items()) == 2
    assert thenwhat("verify", cwd=copy).returncode == 0
    assert ids_and_rows(store, "sample") == ids_and_rows(store_in(folder), "sample")
    assert (made(store, "extract").attempt, runs.find_run(store).first_unfinished()) == (2, None)


def test_rerun_redoes_a_sound_stage_and_marks_what_it_changes(copy, server):
    store = store_in(copy)
    before = shard_times(store)
    succeeds(copy, "rerun", "chain")
    redone = {path for path, _ in shard_times(store).items() - before.items()}
    assert redone == {path for path in before if path.startswith("pool/chain/")}

    run = runs.find_run(store)
    store.replace(runs.record_path(run.id), run.model_copy(update={"data": str(copy / "data")}))
    next(copy.glob("data/caters/*.ann")).write_text("")
    done = succeeds(copy, "rerun", "prepare")
    assert "thenwhat rerun sample --onward" in done.stderr
    pending = [entry.stage for entry in runs.find_run(store).stages if entry.state == "pending"]
    assert pending == ["sample", "train", "train", "evaluate", "report"]


def test_two_runs_at_once_share_the_work(fresh, folder, options):
    def extract(_):
        return thenwhat("extract", "books", *options, "--json", cwd=fresh)

    with ThreadPoolExecutor() as threads:
        both = list(threads.map(extract, range(2)))
    assert [done.returncode for done in both] == [0, 0], [done.stderr for done in both]
    built = sorted(stage for done in both for stage, state in states(done) if state == "built")
    assert built == ["chain", "extract", "ingest"]
    assert ids_and_rows(store_in(fresh), "chain") == ids_and_rows(store_in(folder), "chain")


@pytest.fixture
def small_disk(fresh):
    with faults.small_disk(fresh / "thenwhat-store") as disk:
        yield disk


def test_a_full_disk_is_named_and_costs_nothing(fresh, folder, options, small_disk, server):
    extract = ["extract", "books", *options, "--set=retry.times=0"]
    done = watched(fresh, *extract)
    assert (done.code, done.stderr.splitlines()[-1][:16]) == (1, "The disk is full"), done.stderr
    assert not list(small_disk.rglob("*.partial"))
    assert thenwhat("gc", cwd=fresh).returncode == 0
    before = shard_times(store_in(fresh))
    subprocess.run(["mount", "-o", "remount,size=50m", small_disk], check=True)
    succeeds(fresh, *extract)
    assert before
    assert before.items() <= shard_times(store_in(fresh)).items()
    assert ids_and_rows(store_in(fresh), "chain") == ids_and_rows(store_in(folder), "chain")


def test_s3_goes_away_and_comes_back(fresh, folder, options, stack, s3_url, server):
    def outage(driver):
        if faults.someone_waits():
            stack.process("s3").kill()
            faults.clear()
        elif "Trying again" in (fresh / "err.log").read_text() and not stack.process("s3"):
            stack.start_s3()

    faults.plan({"do": "hang", "text": "kitten"})
    patient = ["--set=retry.first_delay=5", "--set=retry.times=5", "--workers=1"]
    try:
        done = watched(
            fresh, "extract", "books", *options, *patient, "--store", s3_url, meanwhile=outage
        )
    finally:
        stack.start_s3()
    assert (done.code, "Trying again" in done.stderr) == (0, True), done.stderr
    assert ids_and_rows(Store(s3_url), "chain") == ids_and_rows(store_in(folder), "chain")
