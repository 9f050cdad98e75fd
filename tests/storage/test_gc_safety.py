"""Whatever shares a store's folder, and whichever record is damaged, `gc` loses nothing."""

import json
import random
import tarfile
from pathlib import Path

import pytest

from storage import artifacts, gc, layout, names, runs
from storage.folders import write_folder
from storage.records import Manifest, checksum_of
from storage.store import CorruptArtifactError, Store
from storage.verify import find_damage
from tests.helpers import ROOT, thenwhat
from thenwhat.errors import ThenwhatError

_FOLDERS = [*gc._FOLDERS, "names", "bases"]
_NAMES = ["survey.csv", "notes.json", "7.json", "a/b/1.json", "v1.txt", "x.log", "x.partial"]
_NAMES += ["ab/cd.parquet", "0123456789abcdef/config.json", "tmpabcd1234/a.txt", "v9.html"]


@pytest.fixture
def old(tmp_path):
    """A store of the last release without checksums, which has every kind of record."""
    with tarfile.open(ROOT / "tests/compatibility/5c22529.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return Store(str(tmp_path / "thenwhat-store"))


def with_checksums(store):

    for path in layout.record_paths(store):
        values = json.loads(store.local_path(path).read_bytes())
        store.write(path, json.dumps(values | {"checksum": checksum_of(values)}).encode())


def needed(store):
    results = [entry.result for run in runs.newest_first(store) for entry in run.stages]
    manifests = artifacts.ancestry(store, filter(None, results))
    files = {file.path for manifest in manifests for file in manifest.all_files()}
    return files | {manifest.reference().manifest_path for manifest in manifests}


def collect(store):
    return gc.collect(store, None, 0, dry_run=False).files


def flip_a_bit(rng, content):
    changed = bytearray(content)
    changed[rng.randrange(len(changed))] ^= 1 << rng.randrange(8)
    return bytes(changed)


@pytest.mark.parametrize("seed", range(40))
def test_gc_removes_no_foreign_file_and_nothing_that_a_run_refers_to(old, seed):
    rng = random.Random(seed)
    if seed % 2:
        with_checksums(old)
    kept, damaged = needed(old), rng.choice(layout.record_paths(old))
    folders = [*_FOLDERS, *(str(Path(path).parent) for path in rng.sample(sorted(kept), 4))]
    foreign = {f"{rng.choice(folders)}/{rng.choice(_NAMES)}" for _ in range(30)}
    for path in foreign - {path for path in foreign if layout.record_kind(path)}:
        old.write(path, b'{"mine": true}')
        kept.add(path)
    content = old.local_path(damaged).read_bytes()
    old.write(damaged, flip_a_bit(rng, content) if seed % 5 else content[: len(content) // 2])
    before = old.files_under("").keys()
    try:
        collect(old)
    except ThenwhatError:
        assert before <= old.files_under("").keys()
    assert kept <= old.files_under("").keys()


def test_every_file_that_the_store_wrote_is_known_as_its_own(old):
    folders = {*gc._FOLDERS} - {"drafts"}  # whose names were then like anybody's
    listed = {path: item for name in folders for path, item in old.files_under(name).items()}
    assert layout.owned_files(old, listed, in_records=()).keys() == listed.keys()


def test_verify_covers_every_record_and_gc_stops_at_it(old):
    for path in layout.record_paths(old):
        content = old.local_path(path).read_bytes()
        old.write(path, content[:-5])
        with pytest.raises(ThenwhatError, match=r"Nothing was removed.* To repair it, .*delete it"):
            gc.collect(old, None, 0, dry_run=True)
        if path.startswith(("runs/", "versions/", "names/", "leases/train")):
            assert path in [damage.path for damage in find_damage(old)]
        old.write(path, content)
    assert not find_damage(old)


def test_a_manifest_whose_key_is_a_bit_off_is_damage_and_not_an_empty_table(old):
    [path] = old.files_under("artifacts/extract")
    old.write(path, old.local_path(path).read_bytes().replace(b'"files"', b'"filer"'))
    assert [(damage.path, damage.stage) for damage in find_damage(old)] == [(path, "extract")]
    for command in (["gc", "--min-age=0"], ["sql", "SELECT count(*) FROM events"]):
        done = thenwhat(*command, "--store", old.root)
        assert done.returncode == 1 and f"{path} is damaged" in done.stderr


def test_a_changed_value_fails_the_checksum(store):
    store.replace("runs/a.json", names.Pointer(model=_reference()))
    store.write("runs/a.json", store.local_path("runs/a.json").read_bytes().replace(b": 7", b": 6"))
    with pytest.raises(CorruptArtifactError):
        store.read("runs/a.json", names.Pointer)


def _reference():
    return names.Reference(stage="train", artifact="a", attempt=7, digest="d")


def test_gc_follows_no_link(store, tmp_path):
    outside = Store(str(tmp_path / "outside"))
    table = f"data/ab/ab{'0' * 62}.parquet"
    log = runs.log_path(runs.new_run_id())
    for path in (table, "mine.log"):
        outside.write(path, b"")
    store.local_path("data").symlink_to(outside.local_path("data"))
    store.local_path("logs").mkdir()
    store.local_path(log).symlink_to(outside.local_path("mine.log"))
    store.local_path("logs/broken").symlink_to("nowhere")
    store.local_path("logs/loop").symlink_to(".")
    assert not collect(store)
    assert outside.files_under("").keys() == {table, "mine.log"}


def test_gc_takes_an_orphaned_model_but_nothing_of_the_users(any_store):
    def model(text):
        [file] = write_folder(any_store, lambda folder: (folder / "config.json").write_text(text))
        return file.path

    orphan, annotated = model("a"), model("b")
    foreign = [f"{Path(annotated).parent}/notes.md", "reports/v3.html", "data/survey.csv"]
    for path in foreign:
        any_store.write(path, b"<!DOCTYPE html>\n<title>Mine</title>")
    assert list(collect(any_store)) == [orphan]


def test_gc_works_again_once_a_damaged_manifest_has_been_rebuilt(old):
    [path] = old.files_under("artifacts/extract")
    again = old.read(path, Manifest).model_copy(update={"attempt": 2})
    old.replace(again.reference().manifest_path, again)
    old.write(path, b"{")
    assert path in collect(old)
    assert not find_damage(old)


def test_what_a_manifest_behind_a_link_lists_is_kept(old, tmp_path):
    kept = needed(old)
    for stage in ("extract", "train"):
        moved = old.local_path(f"artifacts/{stage}").rename(tmp_path / stage)
        old.local_path(f"artifacts/{stage}").symlink_to(moved)
    collect(old)
    assert all(old.local_path(path).exists() for path in kept)


def test_a_users_json_is_neither_damage_nor_written_over(old):
    model = names.named_model(old, "best")
    for path in ("sweeps/plan.json", "ratings/films.json", "names/v1.json", "runs/todo.json"):
        old.write(path, b'{"mine": true}')
    assert not find_damage(old)
    old.write("names/best.json", b'{"mine": true}')
    with pytest.raises(ThenwhatError, match="not written by thenwhat"):
        names.name_model(old, "best", model)
