import random

import pytest

from storage import artifacts, gc, names, schemas
from storage.artifacts import ArtifactKey
from storage.leases import Heartbeat
from storage.records import Output
from storage.runs import StageRecord
from storage.shard_cache import ShardCache
from storage.verify import find_damage
from tests.helpers import record_run
from training import state as saved


def run_id(number, last="a"):
    return f"29990101-000000-{number:06}-000{last}"


def table(store, text):
    return Output(files={"stories": store.write_rows([{"text": text}], schemas.STORIES)})


def artifact(store, stage, text, **inputs):
    key = ArtifactKey(stage, 1, {"text": text}, inputs)
    output = ShardCache(store, key).get_or_build("", lambda: table(store, f"{stage} {text}"))
    return artifacts.publish(store, key, Output.merge([output]), 0)


def whole_run(store, name, corpus, seed):
    chains = artifact(store, "chain", corpus)
    model = artifact(store, "train", f"{corpus} {seed}", chains=chains)
    report = artifact(store, "report", f"{corpus} {seed}", model=model)
    results = [manifest.reference() for manifest in (chains, model, report)]
    names.record_version(store, name, results[2], results[2], {"m": results[1]})
    record_run(store, name, [StageRecord(stage=r.stage, state="built", result=r) for r in results])
    return model


def collect(store, keep=1, min_age=0, dry_run=False):
    return gc.collect(store, keep, min_age, dry_run).files


@pytest.mark.parametrize("seed", range(8))
def test_gc_takes_all_and_only_what_nothing_needs(store, seed):
    rng = random.Random(seed)
    models = [whole_run(store, run_id(n), rng.choice("ab"), rng.random()) for n in range(6)]
    names.name_model(store, "best", best := rng.choice(models))
    keep = rng.randint(1, 4)
    assert collect(store, keep, dry_run=True) == collect(store, keep)
    assert len(names.versions(store)) == keep
    assert not list(find_damage(store))
    roots = [best.reference(), *(version.report for version in names.versions(store))]
    needed = {f.path for manifest in artifacts.ancestry(store, roots) for f in manifest.all_files()}
    assert store.files_under("data").keys() == needed
    assert len(store.files_under("pool")) == len(needed)
    assert not collect(store, keep)


@pytest.mark.parametrize("state", ["failed", "paused"])
def test_gc_spares_the_young_the_live_the_unfinished_and_the_foreign(any_store, state):
    store = any_store
    whole_run(store, run_id(1), "a", 0)
    whole_run(store, run_id(2), "b", 0)
    assert not collect(store, min_age=3600)
    assert not collect(store, keep=None)

    shard = ShardCache(store, ArtifactKey("extract", 1)).get_or_build(
        "", lambda: table(store, "half done")
    )
    artifact_id, events = "a" * 16, "events.out.tfevents.1.host.01234567"
    weights = f"checkpoints/{artifact_id}-01234567/step-00000001-01234567/weights.safetensors"
    board = f"tensorboard/model/{artifact_id}/{events}"
    for path in (weights, board, f"tensorboard/model/{'b' * 16}/{events}"):
        store.write(path, b"")
    store.write("notes.txt", b"the user's own")
    going = [
        StageRecord(stage=item, state="running", artifact=artifact_id)
        for item in ("extract", "train")
    ]
    record_run(store, run_id(3), going, pulse=Heartbeat.now())
    assert not collect(store)
    record_run(store, run_id(3), [entry.model_copy(update={"state": state}) for entry in going])
    record_run(
        store, run_id(3, "b"), [StageRecord(stage="train", state="failed", artifact="other")]
    )
    assert "versions/v1.json" in collect(store)
    assert store.has_files(shard)
    assert {weights, "notes.txt"} <= store.files_under("").keys()
    assert [*store.files_under("tensorboard")] == [board]
    assert whole_run(store, run_id(4), "c", 0)
    assert [version.name for version in names.versions(store)] == ["v2", "v3"]


def test_verify_traces_damage_to_its_run_and_a_new_attempt_heals_it(any_store):
    store = any_store
    old = whole_run(store, run_id(1), "a", 0)
    whole_run(store, run_id(2), "b", 0)
    store.write(old.reference().manifest_path, b"{")
    assert [(item.stage, item.run) for item in find_damage(store)] == [("train", run_id(1))]
    artifact(store, "train", "a 0", chains=artifacts.load(store, old.inputs["chains"]))
    assert not list(find_damage(store))
    store.remove([old.all_files()[0].path])
    assert [item.reason for item in find_damage(store)] == ["missing"]


def test_a_damaged_checkpoint_gives_way_to_the_one_before(any_store):
    for step in (1, 2):
        files = table(any_store, str(step)).files
        record = saved.Checkpoint(files=files, history=[(1, 0, 0, 0)] * step)
        any_store.create(f"work/{saved.name_prefix(step)}0123abcd.json", record)
    any_store.write(files["stories"][0].path, b"x" * files["stories"][0].size)
    assert len(saved.latest_intact(any_store, "work").history) == 1
