"""An adapter of the tiny BART, whose base is on a loopback stand-in for the model hub."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import thenwhat
from flows.config import resolve
from tasks.config import EvaluateConfig
from tasks.evaluate.systems import external_systems
from tests.helpers import thenwhat as run
from thenwhat.benchmarks import BENCHMARKS
from thenwhat.models import LARGE, SHIPPED, adapters

_CHANGED = "model.shared.weight"


@pytest.fixture
def adapter(tiny_bart, tiny_model, hub, tmp_path):
    """Its folder, and the weights that it stands for."""
    folder = shutil.copytree(tiny_model, tmp_path / "mine", ignore=lambda *_: ["model.safetensors"])
    base, whole = (load_file(item / "model.safetensors") for item in (tiny_bart, tiny_model))
    rows, width = base[_CHANGED].shape
    random = np.random.default_rng(0)
    up, down = (random.integers(-9, 9, (2, size), np.int8) for size in (rows, width))
    scale = np.full((2, 1), 0.03, np.float32)
    loaded = {"up": up, "down": down, "up_scale": scale, "down_scale": scale}
    loaded["new_rows"] = whole[_CHANGED][rows:].copy()
    stored = {name: item for name, item in whole.items() if name != _CHANGED}
    stored |= {f"{_CHANGED}:{name}": part for name, part in loaded.items()}
    save_file(stored, folder / "adapter.safetensors")
    config = json.loads((LARGE / "adapter.json").read_text())
    config |= {"base": "us/tiny", "revision": hub.publish("us/tiny", tiny_bart, branch="other")}
    (folder / "adapter.json").write_text(json.dumps(config))
    whole[_CHANGED][:rows] += 0.03**2 * (up.T.astype(float) @ down)
    return folder, whole


@pytest.mark.slow
def test_the_base_is_downloaded_once_at_its_revision_and_merged(adapter, hub, tmp_path):
    folder, expected = adapter
    infill = ["infill", "Al woke", "--model", folder]
    first = run(*infill)
    assert first.returncode == 0, first.stderr
    assert "Downloading us/tiny (" in first.stderr and "100%" in first.stderr
    assert set(hub.asked) == {"us/tiny/model.safetensors"}
    [merged] = tmp_path.glob("cache/thenwhat/merged/*/model.safetensors")
    for name, weights in load_file(merged).items():
        np.testing.assert_allclose(weights, expected.pop(name), atol=1e-6)
    assert not expected

    hub.asked.clear()
    shutil.rmtree(tmp_path / "hub")
    again = run(*infill)
    assert (again.stdout, again.stderr, hub.asked) == (first.stdout, "", [])


@pytest.mark.parametrize("asked", [["infill"], ["order", "--top=2"], ["order", "--decoding=beam"]])
def test_with_no_network_the_large_model_says_so_in_one_line(hub, tmp_path, asked):
    hub.stop()
    done = run(*asked, "Al woke", "Al ate", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
    assert "large needs facebook/bart-large-cnn (1.6 GB)" in done.stderr


def test_an_adapter_orders_by_the_decoding_that_it_was_scored_with(
    adapter, tiny_model, monkeypatch
):
    monkeypatch.setattr(adapters, "merged", lambda _: tiny_model)
    events = ["Al woke", "Al ate", "Al left"]
    ranked = {
        item: thenwhat.load(adapter[0], decoding=item).rank(events) for item in (None, "pairs")
    }
    assert ranked[None] == thenwhat.load(tiny_model, decoding="choices").rank(events)
    assert ranked["pairs"] == thenwhat.load(tiny_model).rank(events) != ranked[None]


def test_a_damaged_or_newer_adapter_is_refused(adapter):
    (adapter[0] / "adapter.json").write_text('{"format": 1}')
    with pytest.raises(thenwhat.InputError, match="damaged"):
        thenwhat.load(adapter[0])
    (adapter[0] / "adapter.json").write_text('{"format": 2}')
    with pytest.raises(thenwhat.InputError, match="upgrade"):
        thenwhat.load(adapter[0])


@pytest.mark.parametrize(
    "base", [{"revision": "main"}, {"revision": "../../other"}, {"base": "../us/tiny"}]
)
def test_an_adapters_base_is_a_hub_id_at_a_commit(adapter, hub, base):
    path = adapter[0] / "adapter.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | base))
    with pytest.raises(thenwhat.InputError, match="not a hub id with a commit"):
        thenwhat.load(adapter[0])
    assert hub.asked == []


def test_a_base_with_only_pickled_weights_is_not_fetched(adapter, hub, tmp_path):
    (pickled := tmp_path / "pickled").mkdir()
    (pickled / "pytorch_model.bin").write_bytes(b"weights")
    adapters.AdapterConfig("us/old", hub.publish("us/old", pickled), 7).write(adapter[0])
    with pytest.raises(thenwhat.InputError, match="pickled weights are never read"):
        thenwhat.load(adapter[0])
    assert set(hub.asked) == {"us/old/model.safetensors"}


def test_an_adapter_of_another_base_is_refused(adapter, hub, tiny_gpt2):
    adapters.AdapterConfig("us/gpt", hub.publish("us/gpt", tiny_gpt2), 7).write(adapter[0])
    with pytest.raises(thenwhat.InputError, match="does not fit its base"):
        thenwhat.load(adapter[0])


def test_the_large_model_is_evaluated_by_name_with_its_training_record(store):
    [system] = external_systems(store, EvaluateConfig(folders=["large"]))
    assert (system.name, system.spec.name) == ("large", "temporalbart-indexed")
    assert "2,500 steps" in system.budget and "caters" in system.record.checked


@pytest.mark.parametrize(
    ("preset", "settings", "decoding"),
    [
        ("cpu", [], "choices"),
        ("paper", [], "choices"),
        ("cpu", ["evaluate.decoding=pairs"], "pairs"),
        ("cpu", ["evaluate.force_decoding=true"], "pairs"),
        ("cpu", ["evaluate.decoding=beam", "evaluate.force_decoding=false"], "choices"),
    ],
)
def test_a_model_is_scored_by_its_own_decoding_unless_the_user_sets_one(
    store, tiny_model, preset, settings, decoding
):
    config = resolve(preset, settings=[f"evaluate.folders=large,{tiny_model}", *settings]).evaluate
    large, without_one = external_systems(store, config)
    assert large.decoding(BENCHMARKS["caters"], config) == decoding
    assert without_one.decoding(BENCHMARKS["caters"], config) == config.decoding


def test_the_shipped_weights_leave_the_wheel_under_100_mb():
    package = SHIPPED["large"].parents[1]
    files = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
    assert sum(path.stat().st_size for path in files) < 90e6
