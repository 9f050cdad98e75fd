import pytest

from flows import planning
from flows.planning import Choices
from storage import runs
from storage.records import Reference
from tests.helpers import record_run
from thenwhat.errors import InputError


def finish(store, run_id, request, examples=""):
    for entry in request.stages:
        result = Reference(stage=entry.stage, artifact=run_id, attempt=1, digest=examples)
        entry.result = entry.result or result
    record_run(store, run_id, request.stages, config=request.config.model_dump(mode="json"))


@pytest.fixture
def choices(store):
    """A store where extraction, training, another extraction and evaluation ran in turn."""
    choices = Choices(store.root)
    extraction = choices._replace(preset="demo")
    finish(store, "1", planning.from_corpus(["a"], extraction, planning.EXTRACTION))
    finish(store, "2", planning.training(choices))
    finish(store, "3", planning.from_corpus(["b"], extraction, planning.EXTRACTION))
    finish(store, "4", planning.evaluation(choices))
    return choices


def test_training_takes_the_newest_chains_and_their_config(choices):
    request = planning.training(choices)
    assert {entry.result.artifact for entry in request.stages if entry.result} == {"3"}
    assert (request.to_do, request.config.train.steps) == (["prepare", "sample", "train"], 20)


@pytest.mark.parametrize("setting", ["chain.max_events=3", "train.steps=1"])
def test_evaluation_cannot_change_how_its_models_were_made(choices, setting):
    with pytest.raises(InputError, match="was fixed by an earlier stage"):
        planning.evaluation(choices._replace(settings=[setting]))


def test_models_that_were_trained_one_at_a_time_are_evaluated_together(store, choices):
    def asking(models):
        return choices._replace(settings=[f"models={models}"])

    trained = [("haqae", "a"), ("pointer", "b"), ("pointer", "b"), ("pointer", "a")]
    for run_id, (name, examples) in zip("56789", [*trained, ("temporalbart", "b")], strict=True):
        finish(store, run_id, planning.training(asking(name)), examples)
    request = planning.evaluation(asking("pointer,temporalbart"))
    models = [(e.system, e.result.artifact) for e in request.stages if e.stage == "train"]
    assert models == [("pointer", "7"), ("temporalbart", "9")]
    assert request.to_do == list(planning.EVALUATION)
    with pytest.raises(InputError, match="No haqae was trained on the same examples"):
        planning.evaluation(asking("haqae,pointer"))

    finish(store, "99", request)
    assert planning.rerun(runs.find_run(store), "evaluate", False, choices).to_do == ["evaluate"]
    with pytest.raises(InputError, match=r"only evaluated pointer: .* use --run 7"):
        planning.rerun(runs.find_run(store), "train", False, choices)


def test_onward_skips_only_the_inherited_stages(store, choices):
    def onward(stage):
        return planning.rerun(runs.find_run(store), stage, True, choices).to_do

    assert onward("prepare") == list(planning.EVALUATION)
    assert onward("extract") == list(planning.STAGES[1:])
    with pytest.raises(InputError, match="has no stage tarin"):
        onward("tarin")


def test_an_external_model_needs_no_training_but_joins_any(choices, tmp_path):
    with_gpt2 = choices._replace(settings=["evaluate.pretrained=gpt2"])
    assert "train" in [entry.stage for entry in planning.evaluation(with_gpt2).stages]
    alone = planning.evaluation(with_gpt2._replace(store=str(tmp_path / "new")))
    assert [entry.stage for entry in alone.stages] == [*planning.EVALUATION]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("evaluate.files=mine/caters.jsonl", "the name caters, which is taken"),
        ("evaluate.files=a/dev.jsonl,b/dev.pkl", "the name dev, which is taken"),
        ("evaluate.folders=mine/random", "the name random, which is taken"),
        ("evaluate.folders=mine/listwise", "the name listwise, which is taken"),
        ("report.in_domain=mine", "one of caters, mctaco"),
    ],
)
def test_no_two_things_share_a_name_in_the_scores(choices, setting, cause):
    with pytest.raises(InputError, match=cause):
        planning.evaluation(choices._replace(settings=[setting]))
