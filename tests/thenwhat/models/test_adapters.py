"""An adapter of the tiny BART, whose base is on a loopback stand-in for the model hub."""

import hashlib
import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import thenwhat
from tasks.config import EvaluateConfig
from tasks.evaluate.systems import external_systems
from tests.helpers import thenwhat as run
from tests.needs import free_ports
from thenwhat.models import LARGE, SHIPPED, adapters

_REVISION, _CHANGED = "a" * 40, "model.shared.weight"


@pytest.fixture
def adapter(tiny_bart, tiny_model, tmp_path):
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
    config |= {"base": "us/tiny", "revision": _REVISION}
    (folder / "adapter.json").write_text(json.dumps(config))
    whole[_CHANGED][:rows] += 0.03**2 * (up.T.astype(float) @ down)
    return folder, whole


@pytest.fixture
def hub(tiny_bart):
    content = (tiny_bart / "model.safetensors").read_bytes()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.asked.append(self.path)
            self.send_response(200)
            self.send_header("X-Repo-Commit", _REVISION)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", len(content))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def with_hub_at(port, folder):
    caches = {"HF_HUB_CACHE": str(folder / "hub"), "XDG_CACHE_HOME": str(folder / "cache")}
    return os.environ | caches | {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HUB_OFFLINE": "0"}


@pytest.mark.slow
def test_the_base_is_downloaded_once_at_its_revision_and_merged(adapter, hub, tmp_path):
    folder, expected = adapter
    infill, env = ["infill", "Al woke", "--model", folder], with_hub_at(hub.server_port, tmp_path)
    first = run(*infill, env=env)
    assert first.returncode == 0, first.stderr
    assert "Downloading us/tiny (1.6 GB)" in first.stderr and "100%" in first.stderr
    assert f"/us/tiny/resolve/{_REVISION}/model.safetensors" in hub.asked
    [merged] = tmp_path.glob("cache/thenwhat/merged/*/model.safetensors")
    for name, weights in load_file(merged).items():
        np.testing.assert_allclose(weights, expected.pop(name), atol=1e-6)
    assert not expected

    hub.asked.clear()
    shutil.rmtree(tmp_path / "hub")
    again = run(*infill, env=env)
    assert (again.stdout, again.stderr, hub.asked) == (first.stdout, "", [])


@pytest.mark.parametrize("asked", [["infill"], ["order", "--top=2"], ["order", "--decoding=beam"]])
def test_with_no_network_the_large_model_says_so_in_one_line(tmp_path, asked):
    done = run(*asked, "Al woke", "Al ate", cwd=tmp_path, env=with_hub_at(free_ports(1), tmp_path))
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


def test_the_large_model_is_evaluated_by_name_with_its_training_record(store):
    [system] = external_systems(store, EvaluateConfig(folders=["large"]))
    assert (system.name, system.spec.name) == ("large", "temporalbart-indexed")
    assert "2,500 steps" in system.budget and "caters" in system.checked


def test_the_shipped_weights_leave_the_wheel_under_100_mb():
    package = SHIPPED["large"].parents[1]
    files = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
    assert sum(path.stat().st_size for path in files) < 90e6
