import random

import pytest

from storage import artifacts, garbage, lineage, names, schemas
from storage.artifacts import Recipe
from storage.pool import Pool
from storage.pulse import Pulse
from storage.records import Output
from storage.runs import StageRecord
from storage.verification import find_damage
from tests.helpers import record_run
from training import saved


def table(store, text):
    return Output(files={"stories": store.write_rows([{"text": text}], schemas.STORIES)})


def artifact(store, stage, text, **inputs):
    recipe = Recipe(stage, 1, {"text": text}, inputs)
    output = Pool(store, recipe).find_or_make("", lambda: table(store, f"{stage} {text}"))
    return artifacts.publish(store, recipe, Output.merge([output]), 0)


def whole_run(store, run_id, corpus, seed):
    chains = artifact(store, "chain", corpus)
    model = artifact(store, "train", f"{corpus} {seed}", chains=chains)
    report = artifact(store, "report", f"{corpus} {seed}", model=model)
    results = [made.reference() for made in (chains, model, report)]
    names.record_version(store, run_id, results[2], results[2], {"m": results[1]})
    record_run(
        store, run_id, [StageRecord(stage=r.stage, state="built", result=r) for r in results]
    )
    return model


def collect(store, keep=1, min_age=0, dry_run=False):
    return garbage.collect(store, keep, min_age, dry_run).files


@pytest.mark.parametrize("seed", range(8))
def test_gc_takes_all_and_only_what_nothing_needs(store, seed):
    chance = random.Random(seed)
    models = [whole_run(store, f"r{n}", chance.choice("ab"), chance.random()) for n in range(6)]
    names.name_model(store, "best", best := chance.choice(models))
    keep = chance.randint(1, 4)
    assert collect(store, keep, dry_run=True) == collect(store, keep)
    assert len(names.versions(store)) == keep
    assert not list(find_damage(store))
    roots = [best.reference(), *(version.report for version in names.versions(store))]
    needed = {f.path for made in lineage.ancestry(store, roots) for f in made.every_file()}
    assert store.files_under("data").keys() == needed
    assert len(store.files_under("pool")) == len(needed)
    assert not collect(store, keep)


@pytest.mark.parametrize("state", ["failed", "paused"])
def test_gc_spares_the_young_the_live_the_unfinished_and_the_foreign(any_store, state):
    store = any_store
    whole_run(store, "r1", "a", 0)
    whole_run(store, "r2", "b", 0)
    assert not collect(store, min_age=3600)
    assert not collect(store, keep=None)

    shard = Pool(store, Recipe("extract", 1)).find_or_make("", lambda: table(store, "half done"))
    store.write("checkpoints/abc-1/step-1/weights", b"")
    store.write("tensorboard/model/abc/events", b"")
    store.write("tensorboard/model/gone/events", b"")
    store.write("notes.txt", b"the user's own")
    going = [
        StageRecord(stage=one, state="running", artifact="abc") for one in ("extract", "train")
    ]
    record_run(store, "r3", going, pulse=Pulse.now())
    assert not collect(store)
    record_run(store, "r3", [entry.model_copy(update={"state": state}) for entry in going])
    record_run(store, "r3b", [StageRecord(stage="train", state="failed", artifact="other")])
    assert "versions/v1.json" in collect(store)
    assert store.holds(shard)
    assert {"checkpoints/abc-1/step-1/weights", "notes.txt"} <= store.files_under("").keys()
    assert [*store.files_under("tensorboard")] == ["tensorboard/model/abc/events"]
    assert whole_run(store, "r4", "c", 0)
    assert [version.name for version in names.versions(store)] == ["v2", "v3"]


def test_verify_traces_damage_to_its_run_and_a_new_attempt_heals_it(any_store):
    store = any_store
    old = whole_run(store, "r1", "a", 0)
    whole_run(store, "r2", "b", 0)
    store.write(artifacts.manifest_path(old.reference()), b"{")
    assert [(one.stage, one.run) for one in find_damage(store)] == [("train", "r1")]
    artifact(store, "train", "a 0", chains=artifacts.load(store, old.inputs["chains"]))
    assert not list(find_damage(store))
    store.remove([old.every_file()[0].path])
    assert [one.flaw for one in find_damage(store)] == ["missing"]


def test_a_damaged_checkpoint_gives_way_to_the_one_before(any_store):
    for step in (1, 2):
        files = table(any_store, str(step)).files
        record = saved.Checkpoint(files=files, history=[(1, 0, 0, 0)] * step)
        any_store.create(f"work/step-{step}.json", record)
    any_store.write(files["stories"][0].path, b"x" * files["stories"][0].size)
    assert len(saved.newest_whole(any_store, "work").history) == 1
