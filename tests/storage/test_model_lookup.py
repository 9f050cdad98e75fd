"""Which model a name means, and which is meant by none."""

import shutil
from types import SimpleNamespace

import pytest

import thenwhat
from storage import artifacts, names
from storage.folders import local_folder, write_folder
from storage.model_lookup import default_folder, named_folder
from storage.records import Output
from tasks.train.stage import _update_names
from thenwhat.models import BUNDLED, LARGE, write_card
from thenwhat.protocols import Capability

BART = "temporalbart-indexed"
OLD_DEMO = {"steps": 20, "batch_size": 8, "learning_rate": 1e-4, "warmup_steps": 4}


def trained(store, system, copy_of=None, **config):
    def write(folder):
        if copy_of:
            shutil.copytree(copy_of, folder, dirs_exist_ok=True)
        write_card(folder, system)
        (folder / "settings.txt").write_text(repr(config))

    key = artifacts.ArtifactKey("train", 1, {"model": system, **config})
    details = {} if config.items() >= OLD_DEMO.items() else {"shares": {}}
    output = Output(files={"model": write_folder(store, write)}, details=details)
    model = artifacts.load(store, artifacts.publish(store, key, output, 0).reference())
    _update_names(SimpleNamespace(store=store, is_outdated=lambda _: False), system, model)
    return model


def folder(store, model):
    return local_folder(store, model.files["model"])


def defaults(store):
    return [
        default_folder(store.root, needs)
        for needs in (Capability.ORDER, Capability.INSERT, Capability.INFILL)
    ]


@pytest.mark.parametrize("config", [{"smoke_test": True}, OLD_DEMO])
def test_a_smoke_test_is_used_only_when_it_is_named(store, config):
    demo = folder(store, trained(store, BART, **config))
    assert defaults(store) == [BUNDLED, BUNDLED, LARGE]
    assert named_folder("latest", store.root) == named_folder(BART, store.root) == demo

    real = folder(store, trained(store, BART, steps=700))
    trained(store, BART, **config, seed=1)
    assert defaults(store) == [real] * 3
    assert named_folder("latest", store.root) == named_folder(BART, store.root) == real


def test_each_task_takes_the_newest_model_that_can_do_it(store):
    ranker = folder(store, trained(store, "ranknet"))
    assert defaults(store) == [ranker, ranker, LARGE]
    bart = folder(store, trained(store, BART))
    trained(store, "pointer")
    assert defaults(store) == [bart] * 3
    newer = folder(store, trained(store, "listwise"))
    assert [
        default_folder(store.root, needs) for needs in (Capability.ORDER, Capability.INFILL)
    ] == [newer, bart]


def test_the_library_takes_every_name_that_the_commands_do(
    store, tiny_model, monkeypatch, tmp_path
):
    model = trained(store, BART, tiny_model)
    ranker = trained(store, "pairnet", BUNDLED)
    names.name_model(store, "best", model)
    both = {BART: model.reference(), "pairnet": ranker.reference()}
    names.record_version(store, "run", model.reference(), model.reference(), both)
    loaded = {name: thenwhat.load(name, store=store.root).name for name in ("best", "v1", None)}
    assert loaded == {"best": BART, "v1": "pairnet", None: "pairnet"}

    monkeypatch.chdir(tmp_path)
    (tmp_path / "bundled").mkdir()
    assert thenwhat.load("bundled").name == thenwhat.load().name == "bundled"
    with pytest.raises(thenwhat.InputError, match="There is no store"):
        thenwhat.load("best")
    monkeypatch.setenv("THENWHAT_STORE", store.root)
    assert thenwhat.load(BART).name == BART
