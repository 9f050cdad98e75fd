"""A flipped bit is never used, and an odd folder or a stray file never stops a store."""

import errno
import os
import pickle
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import thenwhat
from flows.cli import app
from flows.cli.terminal import terminal
from storage import artifacts, gc, leases, names, ratings, runs, schemas, sweeps, views
from storage.folders import local_folder, write_folder
from storage.records import Output
from storage.store import CorruptArtifactError, Store
from storage.verify import find_damage
from tests.helpers import json_lines, publish, record_run
from thenwhat.errors import InputError
from thenwhat.models import BUNDLED, DEFAULT_MODEL, TRAINED
from training import state
from training.pretrained import in_folder, locate

EVENTS = ["Bea ate", "Bea woke"]


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def stored_model(store, source=BUNDLED):
    files = write_folder(store, lambda folder: shutil.copytree(source, folder, dirs_exist_ok=True))
    key = artifacts.ArtifactKey("train", 1, {"model": "pairnet"})
    model = artifacts.publish(store, key, Output(files={"model": files}, details={"shares": {}}), 0)
    names.name_model(store, "latest", model)
    return local_folder(store, files)


def stored_passages(store, run_id="r", location="a.txt"):
    rows = [{"doc_id": f"s-{n}", "source_id": "s", "text": "Al pumped."} for n in range(3)]
    files = {
        "documents": store.write_rows(rows, schemas.DOCUMENTS, per_file=1),
        "origins": store.write_rows([{"source_id": "s", "file": "f"}], schemas.INGESTED["origins"]),
    }
    key = artifacts.ArtifactKey("ingest", 2, revisions={"files": ["f"]})
    manifest = artifacts.publish(store, key, Output(files=files), 0)
    artifacts.record_locations(store, manifest.artifact, {"f": location})
    stage = runs.StageRecord(stage="ingest", result=manifest.reference())
    record_run(store, run_id, [stage], corpus=[location])
    return files["documents"]


def sql(store, query):
    terminal.write_to(None, None)
    arguments = ["sql", query, "--store", store.root, "--json"]
    return json_lines(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)


def test_sql_checks_the_files_that_a_query_reads(store):
    last = stored_passages(store)[-1]
    assert sql(store, "SELECT DISTINCT text FROM documents") == [{"text": "Al pumped."}]
    flip_a_bit(store.local_path(last.path))
    with pytest.raises(CorruptArtifactError, match=last.digest):
        sql(store, "SELECT DISTINCT text FROM documents")
    assert sql(store, "FROM chains") == []


def test_a_stage_s_query_checks_them_too(any_store):
    files = stored_passages(any_store)
    any_store.write(files[-1].path, any_store.read_verified(files[0].path, files[0].digest))
    with pytest.raises(CorruptArtifactError), views.connect(any_store) as connection:
        views.add_numbered_view(connection, "passages", files)
        connection.sql("FROM passages").fetchall()


def test_a_model_is_checked_however_it_is_named(store, tmp_path):
    folder = stored_model(store)
    (link := tmp_path / "link").symlink_to(folder)
    (folder / ".DS_Store").write_text("not the model's")
    assert thenwhat.load(folder).order(EVENTS) == thenwhat.load().order(EVENTS)
    flip_a_bit(weights := next(folder.glob("*.safetensors")))
    for name in ("latest", None, folder, str(folder), link):
        with pytest.raises(CorruptArtifactError, match=weights.name):
            thenwhat.load(name, store=store.root)
    for as_a_setting in (
        in_folder,
        lambda folder: locate(str(folder), store, TRAINED[DEFAULT_MODEL]),
    ):
        with pytest.raises(CorruptArtifactError):
            as_a_setting(folder)


@pytest.mark.slow
def test_a_corrupt_copy_of_a_remote_model_is_fetched_again(s3_url):
    store = Store(s3_url)
    files = write_folder(store, lambda folder: (folder / "weights").write_text("numbers"))
    flip_a_bit(local_folder(store, files) / "weights")
    assert (local_folder(store, files) / "weights").read_text() == "numbers"


def test_a_corrupt_checkpoint_is_skipped_with_a_warning(store, caplog):
    for step in (1, 2):
        folder = f"work/{state.name_prefix(step)}0123abcd"
        files = write_folder(store, lambda draft: (draft / "weights").write_text("numbers"), folder)
        checkpoint = state.Checkpoint(files={"state": files}, details={"at": step})
        store.create(f"{folder}.json", checkpoint)
    store.write("work/step-notes.json", b"{}")
    flip_a_bit(store.local_path(files[0].path))
    assert state.latest_intact(store, "work").details == {"at": 1}
    assert "step-00000002-0123abcd is corrupt" in caplog.text
    assert state.latest_step(store, "work") == 1


def test_a_store_whose_name_is_not_utf8_works(tmp_path, monkeypatch, tiny_model):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    latin1 = os.fsdecode(b"caf\xe9")
    store = Store(str(tmp_path / latin1))
    store.initialise()
    passages = stored_passages(store, location=f"{latin1}.txt")
    assert runs.find_run(store).corpus == [f"{latin1}.txt"]
    assert sql(store, "SELECT DISTINCT file FROM documents") == [{"file": "caf\\udce9.txt"}]
    for source in (BUNDLED, tiny_model):
        expected = thenwhat.load(source).order(EVENTS)
        folder = stored_model(store, source).resolve()
        for name in ("latest", folder):
            assert thenwhat.load(name, store=store.root).order(EVENTS) == expected
    assert find_damage(store) == []

    flip_a_bit(store.local_path(passages[0].path))
    with pytest.raises(CorruptArtifactError, match=passages[0].digest):
        sql(store, "FROM documents")


@pytest.mark.parametrize("stray", ["{} (copy).json", "._{}.json", "{}-LAPTOP.json"])
def test_a_stray_file_beside_any_record_is_ignored(store, stray):
    stored_passages(store, runs.new_run_id())
    stored_model(store)
    sweeps.add(store, "rates", sweeps.Point(settings={}))
    ratings.save_sheet(store, ratings.Sheet(name="a1", version="v1", seed=0, items={}, written={}))
    ratings.save_filled(store, ratings.Filled(sheet="a1", rater="zoë", imported=0, answers={}))

    def contents():
        return (
            list(runs.newest_first(store)),
            list(names.models_newest_first(store)),
            sweeps.load_all(store),
            ratings.sheets(store),
            ratings.filled_sheets(store, "a1"),
            leases.wait_for(store, "sweep-rates", pytest.fail),
        )

    before, strays = contents(), []
    for record in [*Path(store.root).rglob("*.json")]:
        strays.append(copy := record.with_name(stray.format(record.stem)))
        copy.write_bytes(b"\0\5\26\7" if stray.startswith(".") else record.read_bytes())
    assert contents() == before and all(before)
    assert find_damage(store) == []
    stored_passages(store, runs.new_run_id())
    gc.collect(store, None, 0, dry_run=False)
    assert all(map(Path.exists, strays))
    assert thenwhat.load("latest", store=store.root)


@pytest.mark.parametrize("code", [errno.EPERM, errno.ENOTSUP, errno.ENOSYS])
def test_a_file_system_with_no_hard_links_is_refused_at_once(store, tmp_path, monkeypatch, code):
    def link(*_):
        raise OSError(code, os.strerror(code))

    manifest = publish(store, "stories", [{"text": "Al ran."}], schemas.STORIES)
    monkeypatch.setattr(os, "link", link)
    for new_or_copied_there in (Store(str(tmp_path / "new")), store):
        with pytest.raises(InputError, match="has no hard links"):
            new_or_copied_there.initialise()
    assert artifacts.load(Store.existing(store.root), manifest.reference()) == manifest


def test_a_store_that_ignores_conditional_writes_is_refused(store, monkeypatch):
    monkeypatch.setattr(os, "link", shutil.copyfile)
    with pytest.raises(InputError, match="ignores conditional writes"):
        store.initialise()


def test_ray_train_writes_to_the_store_and_asks_for_no_folder(any_store, monkeypatch):
    from ray.train.v2._internal.execution.storage import StorageContext

    from training.launcher import ray_filesystem

    filesystem = pickle.loads(pickle.dumps(ray_filesystem(any_store)))
    # s3fs answers `mkdir` with CreateBucket when keys that are limited to a prefix cannot see it.
    for method in ("mkdir", "_mkdir"):
        monkeypatch.setattr(type(any_store.fs), method, pytest.fail, raising=False)
    StorageContext("checkpoints/work", "ray-0123abcd", filesystem)
    [marker] = any_store.files_under("checkpoints")
    assert marker.startswith("checkpoints/work/ray-0123abcd/")
