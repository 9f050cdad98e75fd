"""What a run does with no options, and what it says of keys that it would not read."""

import re

import pytest

from flows import grid, planning, preflight
from flows.config import resolve
from flows.planning import Choices
from flows.preflight import gpu_hint, notes_for
from flows.presets import PRESETS
from flows.unread_keys import as_read
from storage import runs
from tests.flows.test_planning import finish
from tests.helpers import thenwhat
from thenwhat.errors import InputError

BART = "temporalbart-indexed"


def planned(*settings, **choices):
    return planning.from_corpus(["/books"], Choices("/store", settings=settings, **choices))


def identity(model, preset, *settings):
    return resolve(preset, settings=settings).hyperparameters(model).identity()


def test_only_the_papers_preset_links_by_shared_tokens():
    linkings = {name: resolve(name).chain.linking for name in PRESETS}
    assert linkings == dict.fromkeys(PRESETS, "narration") | {"paper": "shared-token"}


def test_the_run_says_that_it_mixes_in_the_packaged_stories_and_one_key_stops_that():
    [note] = notes_for(planned())
    assert "80% of the chains" in note and "sample.packaged_share=0" in note
    assert notes_for(planned("sample.packaged_share=0")) == []


def test_a_usable_gpu_is_mentioned_unless_a_preset_is_named(monkeypatch):
    assert not gpu_hint(planned())
    monkeypatch.setattr(preflight, "usable_gpus", lambda: ["0"])
    assert "--preset gpu" in gpu_hint(planned())
    assert not gpu_hint(planned(preset="cpu"))


@pytest.mark.parametrize(
    ("preset", "setting", "advice"),
    [
        ("ranker", "train.learning_rate=0.5", "set ranker.learning_rate or student.learning_rate"),
        ("ranker", "train.base=x", "set ranker.base or student.base"),
        ("ranker", "train.order_weight=3", "does not apply to ranknet"),
        ("ranker", "evaluate.decoding=beam", "a choice of decodings"),
        ("cpu", "ranker.learning_rate=0.5", "set train.learning_rate"),
        ("cpu", "student.steps=5", "set train.steps"),
        ("cpu", "train.encoder=x", "set train.base"),
        ("cpu", "chain.max_branches=5", "set chain.max_per_start"),
        ("cpu", "prompted.max_tokens=9", "no prompted.url"),
        ("cpu", "evaluate.gpt2=x", "evaluate.pretrained"),
    ],
)
def test_a_setting_that_nothing_reads_is_refused(preset, setting, advice):
    key = re.escape(setting.partition("=")[0])
    with pytest.raises(InputError, match=f"Nothing here reads {key}: .*{advice}"):
        planned(setting, preset=preset)


def test_events_refuses_an_unread_setting():
    done = thenwhat("events", "-", "--set=chain.keep=happened", input="Al ran.")
    assert done.returncode == 2 and "Nothing here reads chain.keep" in done.stderr


def test_doctor_refuses_an_unread_setting(tmp_path):
    done = thenwhat("doctor", "--set=chain.max_branches=5", cwd=tmp_path)
    assert done.returncode == 2 and "Nothing here reads chain.max_branches" in done.stderr


def test_an_unread_key_in_a_config_file_only_gets_a_note(tmp_path):
    (file := tmp_path / "all.yaml").write_text("train: {learning_rate: 0.5, steps: 9}")
    [note] = planned(preset="ranker", config_file=file).notes
    assert "train.learning_rate" in note and "ranker.learning_rate" in note


def test_in_a_sweep_one_point_that_reads_a_key_is_enough():
    choices = Choices("/store", settings=["ranker.cycles=3"])
    assert len(grid.points(["/books"], {"models": [BART, "listwise"]}, choices)) == 2
    with pytest.raises(InputError, match=r"Nothing here reads ranker\.cycles"):
        grid.points(["/books"], {"models": [BART, "pointer"]}, choices)
    with pytest.raises(InputError, match=r"Nothing here reads student\.steps"):
        grid.points(["/books"], {"student.steps": [1, 2]}, Choices("/store"))


@pytest.mark.parametrize("model", ["ranknet", "ranknet-small", "listwise", "pointer"])
def test_unread_keys_enter_no_id(model):
    assert identity(model, "cpu", "train.order_weight=3") == identity(model, "cpu")
    assert identity(model, "cpu", "train.dropout=0.3") != identity(model, "cpu")
    config = resolve("cpu", settings=[f"models={model}", "evaluate.decoding=exact"])
    usual = resolve("cpu", settings=[f"models={model}"])
    assert as_read(config, "evaluate", config.evaluate) == as_read(
        usual, "evaluate", usual.evaluate
    )


def test_no_new_run_weights_the_shown_events(store):
    assert {resolve(name).train.order_weight_on for name in PRESETS} == {"choices"}
    with pytest.raises(InputError, match="put unseen events last"):
        planned("train.order_weight_on=shown")
    shown = "train.order_weight_on=shown"
    assert identity(BART, "paper", shown) == identity(BART, "paper")
    assert identity(BART, "cpu", shown) != identity(BART, "cpu")

    # A record that lacks the key keeps what it ran with, but a run that starts from it does not.
    finish(store, "1", planned())
    old = runs.find_run(store)
    del old.config["train"]["order_weight_on"]
    store.replace(runs.record_path("1"), old)
    choices = Choices(store.root)
    assert planning.rerun(old, "train", True, choices).config.train.order_weight_on == "shown"
    assert planning.evaluation(choices).config.train.order_weight_on == "shown"
    assert planning.training(choices).config.train.order_weight_on == "choices"


def test_evaluate_skips_a_smoke_test_for_a_real_model(store):
    def scored():
        stages = planning.evaluation(Choices(store.root)).stages
        return next(entry.result.artifact for entry in stages if entry.stage == "train")

    finish(store, "1", planned(preset="demo"))
    assert scored() == "1"
    finish(store, "2", planned())
    finish(store, "3", planned(preset="demo"))
    assert scored() == "2"
