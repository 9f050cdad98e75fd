import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from storage import artifacts, leases, names, runs, schemas, views
from storage.artifacts import ArtifactKey
from storage.folders import local_folder, write_folder
from storage.identity import digest_of
from storage.leases import Heartbeat
from storage.records import Output, Record, Reference
from storage.shard_cache import ShardCache
from storage.store import Store
from tests.helpers import publish, record_run, thenwhat
from thenwhat.errors import InputError, ThenwhatError
from thenwhat.nn.train_config import TrainConfig


def stories(store, text):
    return publish(store, "stories", [{"text": text}], schemas.STORIES)


def test_everything_in_a_key_is_in_its_id(store):
    key = ArtifactKey("train", 1, {"seed": 0}, {}, {"base": "a"})
    changes = {
        "stage": "other",
        "version": 2,
        "config": {"seed": 1},
        "inputs": {"stories": stories(store, "a")},
        "revisions": {"base": "b"},
    }
    variants = [key, *(replace(key, **{name: value}) for name, value in changes.items())]
    assert len({variant.artifact for variant in variants}) == 6


def test_execution_only_fields_are_not_in_an_identity():
    usual = TrainConfig().identity()
    assert TrainConfig(zero_stage=3, checkpoint_every=1, base="/models/x").identity() == usual
    assert TrainConfig(seed=1).identity() != usual


def test_nothing_unstable_is_hashed():
    for unstable in (Path("a"), {1, 2}, float("nan")):
        with pytest.raises((TypeError, ValueError)):
            digest_of(unstable)


def test_reuse_needs_the_same_input_content_and_intact_files(store):
    first, second = stories(store, "a"), stories(store, "b")
    assert (second.artifact, second.attempt) == (first.artifact, 2)
    key = ArtifactKey("next", 1, inputs={"stories": first})
    assert artifacts.find(store, key) is None
    built = artifacts.publish(store, key, Output(files=second.files), 0)
    assert artifacts.find(store, key) == built
    assert artifacts.find(store, replace(key, inputs={"stories": second})) is None
    store.local_path(built.files["stories"][0].path).write_bytes(b"cut")
    assert artifacts.find(store, key) is None


def test_the_shard_cache_is_keyed_by_method_and_input(store):
    built = ShardCache(store, ArtifactKey("extract", 1), "model").get_or_build("input", Output)
    assert (
        ShardCache(store, ArtifactKey("extract", 1, revisions={"a": 1}), "model").find("input")
        == built
    )
    assert ShardCache(store, ArtifactKey("extract", 1), "model").find("other") is None
    assert ShardCache(store, ArtifactKey("extract", 1), "other").find("input") is None
    assert ShardCache(store, ArtifactKey("extract", 1, {"a": 1}), "model").find("input") is None
    assert (
        ShardCache(store, ArtifactKey("extract", 1), "model", redone_by="run").find("input") is None
    )


def test_racing_reports_get_a_version_each_and_keep_it(any_store):
    store = any_store

    def record(number):
        report = Reference(stage="report", artifact=str(number), attempt=1, digest="")
        return names.record_version(store, "run", report, report, {}).name

    with ThreadPoolExecutor(6) as threads:
        given = list(threads.map(record, range(12)))
    assert set(given) == {f"v{number}" for number in range(1, 13)}
    assert record(3) == given[3]
    assert names.find_version(store, "latest").name == "v12"
    record_run(store, "back-to-an-earlier-corpus", [], version="v3")
    assert names.find_version(store, "latest").name == "v3"


def test_a_run_without_a_heartbeat_has_failed(store):
    def state(**pulse):
        stages = [runs.StageRecord(stage="train", state="running")]
        record_run(store, "r", stages, pulse=Heartbeat.now().model_copy(update=pulse))
        return runs.find_run(store).stages[0].state

    assert state() == state(host="elsewhere", process=2**22 + 1) == "running"
    assert state(host="elsewhere", time=time.time() - 600) == "failed"
    assert state(process=2**22 + 1) == "failed"


def test_a_rerun_of_an_old_run_is_not_the_newest(store):
    for run_id, redoes in [("1", None), ("2", None), ("3", "1"), ("4", "2"), ("5", "1")]:
        record_run(store, run_id, [], redoes=redoes)
    assert [run.id for run in runs.newest_first(store)] == ["4", "2", "5", "3", "1"]


def test_a_lease_has_one_holder_and_outlives_none(any_store, monkeypatch):
    monkeypatch.setattr(leases, "_POLL_SECONDS", 0.01)
    long_ago = Heartbeat(host="elsewhere", process=1, time=time.time() - 600)
    any_store.create("leases/work/1.json", leases.Lease(pulse=long_ago))
    inside, seen = set(), []

    def work(number):
        with leases.hold(any_store, "work"):
            inside.add(number)
            time.sleep(0.05)
            seen.append(len(inside))
            inside.remove(number)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(8)))
    assert seen == [1] * 8


def test_a_run_does_not_wait_for_a_lease_that_it_failed_to_release(store, monkeypatch):
    with leases.hold(store, "work"):
        monkeypatch.setattr(store, "replace", None)
    assert leases.wait_for(store, "work", lambda: pytest.fail("it waited")) == 1


def test_a_model_comes_back_as_a_folder_that_others_can_read(any_store):
    def write(folder):
        (folder / "weights").write_text("numbers")
        (folder / "weights").chmod(0o600)

    files = write_folder(any_store, write)
    weights = local_folder(any_store, files) / "weights"
    assert weights.read_text() == "numbers"
    (plain := weights.with_name("plain")).touch()
    assert weights.stat().st_mode == plain.stat().st_mode
    assert write_folder(any_store, write) == files


def test_sql_reads_any_store_and_damage_is_never_read(any_store):
    [file] = stories(any_store, "it's").files["stories"]
    with views.connect(any_store) as connection:
        views.add_view(connection, "stories", [file], schemas.STORIES)
        assert connection.execute("SELECT text FROM stories").fetchall() == [("it's",)]
    any_store.write(file.path, b"x" * file.size)
    with pytest.raises(ThenwhatError, match="thenwhat verify"):
        any_store.read_table(file)


@pytest.mark.slow
def test_a_missing_bucket_and_a_wrong_key_are_bad_input(s3_url):
    done = thenwhat("status", "--store", "s3://no-such-bucket/store")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    done = thenwhat("status", "--store", s3_url, env={**os.environ, "AWS_SECRET_ACCESS_KEY": "no"})
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "cannot be the store" in done.stderr


def test_newer_and_damaged_records_are_refused(store):
    store.replace("store.json", Record(format=2))
    with pytest.raises(InputError, match="upgrade"):
        Store.existing(store.root)
    store.local_path("store.json").write_text("{")
    with pytest.raises(ThenwhatError, match="damaged"):
        Store.existing(store.root)


@pytest.mark.slow
def test_seaweedfs_does_not_reconnect_to_itself(s3, stack):
    """After that it may spin, and starve everything else."""
    log = (stack.folder / "s3.log").read_text()
    assert "+ client .s3@" in log and "redirected to leader" not in log


def test_arrow_holds_no_memory_of_pythons_which_would_abort_an_exit(store, monkeypatch):
    [file] = store.write_rows([{"text": "a"}], schemas.STORIES)
    content = bytearray(store.fs.cat_file(store.path(file.path)))
    with monkeypatch.context() as patch:
        patch.setattr(store.fs, "cat_file", lambda _: content)
        parts = store.read_batches(file, ["text"])
    content.clear()  # a BufferError while anything holds it
    assert [part.to_pylist() for part in parts] == [[{"text": "a"}]]
