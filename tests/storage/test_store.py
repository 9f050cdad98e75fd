import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from storage import artifacts, names, runs, schemas
from storage.artifacts import Recipe
from storage.identity import digest_of
from storage.pool import Pool
from storage.records import Output, Record, Reference
from storage.store import Store
from tests.helpers import publish
from thenwhat.errors import InputError, ThenwhatError
from training.config import TrainConfig


def stories(store, text):
    return publish(store, "stories", [{"text": text}], schemas.STORIES)


def test_everything_in_a_recipe_is_in_its_id(store):
    recipe = Recipe("train", 1, {"seed": 0}, {}, {"base": "a"})
    changes = {
        "stage": "other",
        "version": 2,
        "config": {"seed": 1},
        "inputs": {"stories": stories(store, "a")},
        "revisions": {"base": "b"},
    }
    variants = [recipe, *(replace(recipe, **{name: value}) for name, value in changes.items())]
    assert len({variant.artifact for variant in variants}) == 6


def test_execution_only_fields_are_not_in_an_identity():
    usual = TrainConfig().identity()
    assert TrainConfig(zero_stage=3, checkpoint_every=1, base="/models/x").identity() == usual
    assert TrainConfig(seed=1).identity() != usual


def test_nothing_unstable_is_hashed():
    for unstable in (Path("a"), {1, 2}, float("nan")):
        with pytest.raises((TypeError, ValueError)):
            digest_of(unstable)


def test_reuse_needs_the_same_input_content_and_whole_files(store):
    first, second = stories(store, "a"), stories(store, "b")
    assert (second.artifact, second.attempt) == (first.artifact, 2)
    recipe = Recipe("next", 1, inputs={"stories": first})
    assert artifacts.find(store, recipe) is None
    made = artifacts.publish(store, recipe, Output(files=second.files), 0)
    assert artifacts.find(store, recipe) == made
    assert artifacts.find(store, replace(recipe, inputs={"stories": second})) is None
    store.local_path(made.files["stories"][0].path).write_bytes(b"cut")
    assert artifacts.find(store, recipe) is None


def test_the_pool_is_keyed_by_method_and_input(store):
    made = Output(counts={"rows": 1})
    Pool(store, Recipe("extract", 1), "model").find_or_make("input", lambda: made)
    assert Pool(store, Recipe("extract", 1, revisions={"a": 1}), "model").find("input") == made
    assert Pool(store, Recipe("extract", 1), "model").find("other") is None
    assert Pool(store, Recipe("extract", 1), "other").find("input") is None
    assert Pool(store, Recipe("extract", 1, {"a": 1}), "model").find("input") is None


def test_racing_reports_get_a_version_each_and_keep_it(store):
    def record(number):
        report = Reference(stage="report", artifact=str(number), attempt=1, digest="")
        return names.record_version(store, "run", report, report, {}).name

    with ThreadPoolExecutor(6) as threads:
        given = list(threads.map(record, range(12)))
    assert set(given) == {f"v{number}" for number in range(1, 13)}
    assert record(3) == given[3]
    assert names.find_version(store, "latest").name == "v12"


def test_a_run_without_a_heartbeat_has_failed(store):
    stages = [runs.StageRecord(stage="train", state="running")]
    run = runs.RunRecord(id="r", corpus=[], data=None, config={}, stages=stages, commit=None)
    run.save(store)
    assert runs.newest_run(store).stages[0].state == "running"
    store.replace("runs/r.json", run.model_copy(update={"heartbeat": time.time() - 600}))
    assert runs.newest_run(store).stages[0].state == "failed"


def test_newer_and_damaged_records_are_refused(store):
    store.replace("store.json", Record(format=2))
    with pytest.raises(InputError, match="upgrade"):
        Store.existing(store.root)
    store.local_path("store.json").write_text("{")
    with pytest.raises(ThenwhatError, match="damaged"):
        Store.existing(store.root)
