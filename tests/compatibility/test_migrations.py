"""Whichever release wrote a store, its records read as today's do."""

import json
from pathlib import Path

import pytest

from flows import planning
from flows.config import resolve
from storage import artifacts, names, runs, sweeps
from storage.verify import find_damage
from tasks.report.scores import examples_in, predictions_of, scores_of

OLD_DEMO = {"steps": 20, "batch_size": 8, "learning_rate": 1e-4, "warmup_steps": 4}


def stored_json(store, path):
    return json.loads(Path(store.path(path)).read_text())


def result_of(store, stage):
    return artifacts.load(store, runs.find_run(store).entries(stage)[0].result)


def test_reading_changes_no_file(frozen):
    before = frozen.files_under("")
    assert find_damage(frozen) == []
    assert frozen.files_under("") == before


def test_a_dataset_without_a_validation_split_validates_on_its_held_out_chains(frozen):
    dataset = result_of(frozen, "sample")
    assert dataset.table("validation") == dataset.files.get("validation", dataset.files["held-out"])
    assert dataset.digest == dataset.content_digest()


def test_every_prediction_has_its_example(frozen):
    version = names.find_version(frozen, "v1")
    for benchmark in ("caters", "held-out"):
        rows = [row for row in predictions_of(frozen, version) if row["benchmark"] == benchmark]
        assert rows
        assert {row["example_id"] for row in rows} == examples_in(frozen, version, benchmark).keys()


def test_an_evaluation_says_why_a_benchmark_was_not_run(frozen):
    not_run = result_of(frozen, "evaluate").details["not_run"]
    assert not_run["mctaco"] and "caters" not in not_run
    if result_of(frozen, "evaluate").stage_version == 1:
        assert "thenwhat data fetch mctaco --data DIR" in not_run["mctaco"]


def test_scores_have_a_chance_level(frozen):
    scores = scores_of(frozen, names.find_version(frozen, "v1"))
    assert {score["chance"] for score in scores if score["metric"] == "pairwise_accuracy"} == {50}


def test_new_training_takes_todays_loss_and_a_ranker_of_the_stores_size(frozen):
    choices = planning.Choices(frozen.root, settings=["models=listwise"])
    config = planning.training(choices).config
    assert config.train.order_weight_on == "choices"
    assert config.ranker == resolve("cpu").ranker


def test_a_demo_from_before_smoke_tests_is_known_by_its_schedule(frozen):
    run, model = runs.find_run(frozen), result_of(frozen, "train")
    if "smoke_test" in run.config["train"]:
        pytest.skip("This release marked its smoke tests.")
    assert not run.is_smoke_test and not names.is_smoke_test(model)

    run.config["train"] |= OLD_DEMO
    model.config |= OLD_DEMO
    frozen.replace(runs.record_path(run.id), run)
    frozen.replace(model.reference().manifest_path, model)
    demo = runs.find_run(frozen)
    assert demo.is_smoke_test and names.is_smoke_test(result_of(frozen, "train"))
    assert planning.training(planning.Choices(frozen.root)).config.train.smoke_test
    # A rerun must keep its id, and so its checkpoints.
    rerun = planning.rerun(demo, "train", True, planning.Choices(frozen.root))
    assert not rerun.config.train.smoke_test


def test_what_a_migration_adds_is_not_stored(frozen):
    run = runs.find_run(frozen)
    frozen.replace(runs.record_path(run.id), run)
    assert not stored_json(frozen, runs.record_path(run.id)).keys() & {
        "obsolete_stages",
        "training_overrides",
    }


def test_verify_offers_no_rerun_that_would_make_another_dataset(frozen):
    run = runs.find_run(frozen)
    frozen.remove([result_of(frozen, "sample").files["train"][0].path])
    [damage] = find_damage(frozen)
    assert (damage.run is not None) == ("packaged_share" in run.config["sample"])


def test_a_sweep_point_gains_the_settings_that_it_ran_with(store):
    point = sweeps.Point(settings={"train.seed": 1, "evaluate.precision": "bf16"})
    store.replace(sweeps.record_path("seeds"), sweeps.Sweep(name="seeds", points=[point]))
    [stored] = sweeps.find(store, "seeds").points
    assert stored.settings.items() > point.settings.items()
    assert stored.settings["train.order_weight_on"] == "shown"
