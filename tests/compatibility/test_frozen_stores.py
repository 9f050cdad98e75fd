"""Today's code opens whole what each release wrote. `freeze.py` makes the archives."""

import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from typer.testing import CliRunner

import thenwhat
from flows import planning, preflight
from flows.cli import app
from flows.cli.terminal import terminal
from storage import artifacts, names, runs, schemas
from tasks.chain import chain_shard
from tasks.config import ReportConfig
from tasks.report.stage import scores_in_context
from tasks.train.stage import TrainingInputs, artifact_key
from tests.compatibility.freeze import EVENTS, QUESTIONS
from tests.helpers import json_lines
from thenwhat.linking.config import ChainConfig
from training import state
from training.data import Streamed
from training.jobs import train_model

_INDEXED = "temporalbart-indexed"
# What a stored run means by a config key that it lacks. Add each new key, and never change a value.
_IMPLIED = json.loads(Path(__file__).with_name("implied_config.json").read_text())


def ask(*arguments):
    terminal.write_to(None, None)
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def answer(name):
    return json.loads(Path("answers.json").read_text())[name]


def as_far_as(known, value):
    """A newer release may add keys."""
    if isinstance(known, dict):
        return {key: as_far_as(known[key], value[key]) for key in known}
    if isinstance(known, list):
        return [as_far_as(*pair) for pair in zip(known, value, strict=True)]
    return value


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_command_answers_as_the_release_did(frozen, name):
    then, now = answer(name), json_lines(ask(*QUESTIONS[name], "--json"))
    assert then
    assert as_far_as(then, now) == then
    assert ask(*QUESTIONS[name])


def test_old_events_have_null_in_the_columns_added_since(frozen):
    events = artifacts.load(frozen, runs.find_run(frozen).entries("extract")[0].result)
    stored = list(frozen.read_rows(events.files["events"]))
    shown = json_lines(ask("sql", "SELECT * FROM events", "--json"))
    assert stored and shown == [dict.fromkeys(schemas.EVENTS.names) | row for row in stored]


@pytest.mark.parametrize("linking", ["shared-token", "protagonist", "narration"])
def test_old_events_can_be_linked_again(frozen, linking):
    events = artifacts.load(frozen, runs.find_run(frozen).entries("extract")[0].result)
    config = ChainConfig(linking=linking, max_words=20)
    assert sum(
        chain_shard(frozen, shard, config).rows("chains") for shard in events.files["events"]
    )


def test_old_events_are_extracted_again_to_keep_those_that_happened(frozen):
    run, choices = runs.find_run(frozen), planning.Choices(frozen.root)
    assert planning.rerun(run, "chain", False, choices).to_do == ["chain"]
    run.config["chain"]["keep"] = "happened"
    assert planning.rerun(run, "chain", False, choices).to_do == ["extract", "chain"]


def test_every_file_is_whole_even_after_gc(frozen):
    ask("verify")
    ask("gc", "--min-age=0")
    ask("verify")
    assert ask("report", "v1")
    assert ask("report", "v1", "--training").count("(kept)") == 2


@pytest.mark.parametrize("system", ["temporalbart", _INDEXED])
def test_the_library_loads_a_model(frozen, system):
    model = thenwhat.load(names.find_model(frozen, system))
    assert [model.order(EVENTS).order] == [row["order"] for row in answer(f"order by {system}")]


def test_a_model_is_listed_and_exported_with_its_scores(frozen):
    [listed] = [row for row in json_lines(ask("models", "--json")) if _INDEXED in row["names"]]
    ask("export", _INDEXED, "exported")
    [exported] = json_lines(ask("models", "exported", "--json"))
    assert exported["scores"] == listed["scores"] != [] and exported["base"]
    ranked = thenwhat.load(listed["folder"], decoding=exported["decoding"]).rank(EVENTS)
    assert thenwhat.load("exported").rank(EVENTS) == ranked


def by_key(config):
    sections = {name: keys for name, keys in config.items() if isinstance(keys, dict)}
    values = {f"{name}.{key}": keys[key] for name, keys in sections.items() for key in keys}
    return values | {key: value for key, value in config.items() if key not in sections}


@pytest.mark.parametrize("stage", ["extract", "sample", "train", "evaluate", "report"])
def test_a_recorded_config_still_gives_the_config_in_a_stages_id(frozen, stage):
    """It would not if the default of an `UNLESS_DEFAULT` key changed."""
    run = runs.find_run(frozen)
    config = planning.rerun(run, stage, True, planning.Choices(frozen.root)).config
    stored = artifacts.load(frozen, run.entries(stage)[0].result).config
    stored.pop("model", None)
    assert getattr(config, stage).identity() == stored


@pytest.mark.parametrize("stage", planning.STAGES)
def test_a_stage_can_be_rerun_with_its_recorded_config(frozen, stage):
    run = runs.find_run(frozen)
    request = planning.rerun(run, stage, True, planning.Choices(frozen.root))
    assert request.config.by_key() == _IMPLIED | by_key(run.config)
    assert bool(preflight.check(request).sources) == (stage == "ingest")


def test_todays_report_gives_the_releases_scores_from_its_evaluation(frozen):
    version, run = names.find_version(frozen, "v1"), runs.find_run(frozen)
    models = {name: artifacts.load(frozen, model) for name, model in version.models.items()}
    dataset = artifacts.load(frozen, run.entries("sample")[0].result)
    evaluation = artifacts.load(frozen, version.evaluation)
    rows = scores_in_context(frozen, evaluation, models, dataset, ReportConfig())
    # Through the table, as in the stage: a baseline's missing columns become nulls there.
    scores = list(frozen.read_rows(frozen.write_rows(rows, schemas.SCORES)))
    # The releases did not score insertion by place.
    scores = [score for score in scores if score["subset"] not in ("first", "middle", "last")]
    for then, now in zip(answer("report"), scores, strict=True):
        # Over so few stories today's interval is wider. A bound may also round either way.
        assert now["low"] <= then.pop("low") + 0.011 and now["high"] >= then.pop("high") - 0.011
        assert now["undertrained"] >= then.pop("undertrained")
        assert as_far_as(then, now) == pytest.approx(then, abs=0.011)


def as_the_only_rank(job):
    import torch.distributed as dist

    os.environ["DS_ACCELERATOR"] = "cpu"
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    job()


@pytest.mark.slow
def test_the_killed_run_goes_on_from_its_checkpoint(frozen):
    finished, killed = runs.newest_first(frozen)
    assert f"rerun train --run {killed.id} --onward" in ask("status", "--run", killed.id)
    request = planning.rerun(killed, "train", True, planning.Choices(frozen.root))
    dataset = artifacts.load(frozen, killed.entries("sample")[0].result)
    base, hparams = (
        preflight.check(request).bases[_INDEXED],
        request.config.hyperparameters(_INDEXED),
    )
    recorded = request.stages[planning.STAGES.index("train")].artifact
    key = artifact_key(frozen, TrainingInputs(hparams, dataset, base), recorded)
    work = f"checkpoints/{key.artifact}-{dataset.digest[:8]}"
    before = state.latest_intact(frozen, work).history

    data, place = Streamed(frozen, dataset.files["train"]), state.RunPaths(frozen, work, "board")
    job = partial(train_model, hparams, base.fetch, data, place)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        process.submit(as_the_only_rank, job).result(300)
    resumed = list(frozen.read_rows(state.finished(frozen, work).files["history"]))
    # A step that was taken again would have taken another time.
    assert (len(before), len(resumed)) == (2, 6)
    assert resumed[:2] == [step._asdict() for step in before]
    # The release took these steps without a break; the fourth shows that Adam's state came back.
    unbroken = artifacts.load(frozen, finished.entries("train")[-1].result).files["history"]
    losses = [step["loss"] for step in frozen.read_rows(unbroken)]
    assert [step["loss"] for step in resumed[:4]] == pytest.approx(losses, abs=1e-4)


def test_a_stored_runs_id_stands_though_it_holds_keys_that_its_model_does_not_read(frozen):
    request = planning.rerun(runs.find_run(frozen), "train", True, planning.Choices(frozen.root))
    dataset = artifacts.load(frozen, runs.find_run(frozen).entries("sample")[0].result)
    base, config = preflight.check(request).bases[_INDEXED], request.config.train
    key = partial(
        artifact_key,
        frozen,
        TrainingInputs(request.config.hyperparameters("pointer"), dataset, base),
    )
    stored = replace(key(None), config={"model": "pointer", **config.identity()})
    assert "order_weight" in stored.config.keys() - key(None).config.keys()
    assert key(stored.artifact) == stored
