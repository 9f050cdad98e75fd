from contextlib import nullcontext
from contextvars import copy_context

import pytest
from typer import Typer
from typer.testing import CliRunner

from flows import embedded, grid
from flows.cli import sweep as sweep_command
from flows.planning import Choices
from storage import artifacts, names, runs, sweeps
from storage.migrations import with_implied_settings
from storage.records import Output
from storage.runs import RunRecord, StageRecord
from storage.sweeps import Point
from tests.flows.commands import INDEXED
from tests.helpers import SAMPLE, json_lines, publish
from thenwhat.errors import InputError


def points(*vary, corpus=("/books",), settings=(), preset="demo"):
    return grid.points(corpus, grid.read_axes(vary), Choices("store", preset, None, settings))


def test_the_grid_has_every_combination_once():
    planned = points("train.learning_rate=1e-4, 0.0001,1e-3", "train.seed=0,1")
    configs = [one.request.config.train for one in planned]
    assert [(one.learning_rate, one.seed) for one in configs] == [
        (1e-4, 0),
        (1e-4, 1),
        (1e-3, 0),
        (1e-3, 1),
    ]
    assert planned[3].label == "train.learning_rate=0.001 train.seed=1"
    assert [one.varied for one in points()] == [{}]


def test_a_value_may_be_a_list_or_nothing():
    planned = points(f"models=temporalbart,[temporalbart, {INDEXED}]", "train.decay_steps=null")
    assert [one.varied for one in planned] == [
        {"models": ["temporalbart"], "train.decay_steps": None},
        {"models": ["temporalbart", INDEXED], "train.decay_steps": None},
    ]
    lists = [one.request.config.report.in_domain for one in points("report.in_domain=[],caters")]
    assert lists == [(), ("caters",)]


@pytest.mark.parametrize("named", [[], ["/books", "/more"]])
def test_each_value_of_corpus_is_a_corpus(named):
    planned = points('corpus=/a/[0-9].txt,"/b, c",[/d,/e]', corpus=named)
    expected = [["/a/[0-9].txt"], ["/b, c"], ["/d", "/e"]]
    assert [one.request.corpus for one in planned] == ([named] if named else []) + expected


def test_a_deployments_typed_values_give_the_same_points():
    axes = {"sample.chains": [5, 9], "models": [[INDEXED]], "train.offload_optimizer": [True]}
    typed = grid.points(["/books"], axes, Choices("store", "demo"))
    written = points("sample.chains=5,9", f"models={INDEXED}", "train.offload_optimizer=true")
    assert [one.settings for one in typed] == [one.settings for one in written]


@pytest.mark.parametrize(
    ("setting", "is_the_same"),
    [
        ("train.max_minutes=5", True),
        ("train.micro_batch_size=2", True),
        ("retry.times=0", True),
        ("train.steps=5", False),
        ("train.base=another/bart", False),
    ],
)
def test_a_point_is_known_by_what_decides_its_result(setting, is_the_same):
    assert (points()[0].settings == points(settings=[setting])[0].settings) == is_the_same


@pytest.mark.parametrize("model", ["listwise", INDEXED])
def test_a_point_is_the_same_as_one_recorded_before_some_keys_existed(store, model):
    later = {"chain.max_words", "train.order_weight_on", "evaluate.precision", "evaluate.stories"}
    later |= {
        "ranker.frozen_layers",
        "ranker.bare_share",
        "sample.packaged_share",
        "train.smoke_test",
    }
    [today] = points(settings=[f"models={model}"], preset="paper")
    today.settings.update({"train.order_weight_on": "shown", "evaluate.precision": "fp32"})
    released = {key: value for key, value in today.settings.items() if key not in later}
    store.replace("sweeps/old.json", sweeps.Sweep(name="old", points=[Point(settings=released)]))
    sweeps.add(store, "old", Point(settings=today.settings, run="again"))
    assert [point.run for point in sweeps.find(store, "old").points] == ["again"]
    assert not [key for key in today.settings if key.startswith(("student.", "prompted."))]


def test_no_point_keeps_the_dataset_of_the_one_before():
    assert points(preset="paper")[0].request.config.retrain.min_change == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--vary train.seed", "takes KEY=A,B,C"),
        ("--vary train.seed=", "values of train.seed is empty"),
        ("--vary train.seed=0,,1", "values of train.seed is empty"),
        ("--vary train.seed=0 --vary train.seed=1", "varied twice"),
        ("--vary train.seed=0,1 --set train.seed=2", "both set and varied"),
        ("--vary seed=0,1", "did you mean sample.seed or train.seed"),
        ("--vary sample.chains=5,none", "sample.chains cannot be 'none'"),
        ("--vary corpus=no-such-folder", "no-such-folder"),
        ("--set retrain.start=last", "trained on its own"),
        (f"--vary train.seed={'1,' * 40}1 --vary sample.seed={'1,' * 40}1", "1,681 points"),
        ("--name a/b", "cannot be named"),
    ],
)
def test_every_point_is_checked_before_the_first_runs(invoke, tmp_path, arguments, cause):
    error = invoke(*arguments.split()).exception
    assert isinstance(error, InputError) and cause in str(error)
    assert not (tmp_path / "store").exists()


@pytest.fixture
def invoke(tiny_bart, tmp_path, monkeypatch):
    monkeypatch.delattr(embedded, "start_prefect")
    monkeypatch.delattr(sweep_command, "logged")
    app = Typer()
    app.command()(sweep_command.sweep)
    usual = [f"{SAMPLE}/stories.jsonl", "--name=size", f"--store={tmp_path}/store"]
    usual.append(f"--set=train.base={tiny_bart}")
    return lambda *arguments: CliRunner().invoke(app, [*usual, *arguments])


def test_a_dry_run_lists_the_points(invoke, tmp_path):
    asked = ("--vary=sample.chains=5,9", "--dry-run")
    listed = json_lines(invoke(*asked, "--json").stdout)
    assert [one["varied"] for one in listed] == [{"sample.chains": 5}, {"sample.chains": 9}]
    assert invoke(*asked).stdout.split()[-4:] == ["1", "5", "2", "9"]
    assert not (tmp_path / "store").exists()


def test_the_command_shows_the_summary_and_fails_if_a_point_did(invoke, monkeypatch):
    def run(name, planned):
        score = {"system": "pointer", "benchmark": "caters", "subset": "all", "metric": "exact"}
        ended = [Point(settings=one.settings) for one in planned]
        ended[0].scores, ended[1].scores = [score | {"value": 60}], [score | {"value": 62}]
        ended[2].state, ended[2].error = "failed", "No chain is left."
        for point in ended:
            sweeps.add(planned[0].request.store, name, point)
        return ended

    monkeypatch.setattr(sweep_command, "_as_flow", run)
    monkeypatch.setattr(sweep_command, "logged", lambda *_: nullcontext(), raising=False)
    monkeypatch.setattr(embedded, "start_prefect", lambda: None, raising=False)
    done = copy_context().run(invoke, "--vary=train.seed=0,1,2")
    assert done.exit_code == 1 and "train.seed=2: failed. No chain is left." in done.stderr
    assert done.stdout.split()[-5:] == ["pointer", "61.0", "±", "1.4", "2"]
    [row] = json_lines(copy_context().run(invoke, "--vary=train.seed=0,1,2", "--json").stdout)
    assert (row["mean"], row["spread"]) == (61, 1.41)


@pytest.mark.slow  # it imports Prefect, but starts nothing
def test_a_point_that_fails_or_pauses_does_not_stop_the_next(store, monkeypatch):
    from flows import sweep

    def pipeline(request, run_id):
        print(f"seed {request.config.train.seed}", flush=True)
        record = RunRecord(id=run_id, corpus=[], data=None, config={}, stages=[], commit=None)
        if request.config.train.seed == 0:
            raise InputError("No chain is left.")
        if request.config.train.seed == 1:
            return record.model_copy(update={"stages": [StageRecord(stage="train")]})
        assert [point.state for point in sweeps.find(store, "s").points] == ["failed", "paused"]
        drawn = Output(counts={"training chains": 7})
        dataset = artifacts.publish(store, artifacts.ArtifactKey("sample", 1), drawn, 0).reference()
        report = publish(store, "scores", [score], None).reference()
        record.version = names.record_version(store, run_id, report, report, {}).name
        record.stages.append(StageRecord(stage="sample", result=dataset))
        return record

    score = {"system": "pointer", "benchmark": "b", "subset": "all", "metric": "m", "value": 70}
    shown = []
    monkeypatch.setattr(sweep, "_as_subflow", pipeline)
    monkeypatch.setattr(sweep, "also_in_prefect", nullcontext)
    monkeypatch.setattr(sweep, "retrying", lambda function, *_: function)
    monkeypatch.setattr(sweep, "create_table_artifact", lambda rows, **_: shown.extend(rows))
    planned = grid.points(["/books"], {"train.seed": [0, 1, 2]}, Choices(store.root))
    failed, paused, done = ended = sweep.run_sweep("s", planned)

    for point in ended:
        point.settings = with_implied_settings(point.settings)
    assert sweeps.find(store, "s").points == ended
    assert (failed.error, paused.state, done.state) == ("No chain is left.", "paused", "done")
    assert (done.version, done.training_chains, done.scores) == ("v1", 7, [score])
    assert [(row["mean"], row["runs"]) for row in shown] == [(70, 1)]
    logs = [store.local_path(runs.log_path(one.run)).read_text() for one in (paused, done)]
    assert logs == ["seed 1\n", "seed 2\n"]
