import shutil

import pytest
from typer.testing import CliRunner

from flows.cli import app
from flows.cli.terminal import terminal


@pytest.fixture
def ask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        terminal.write_to(None, None)
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    return run


@pytest.fixture
def trained(store, tiny_model):
    """Record a copy of the tiny model in the store, as the stages would, with any score."""
    from storage import artifacts, names, schemas
    from storage.artifacts import ArtifactKey
    from storage.folders import write_folder
    from storage.records import Output
    from tasks.train.stage import TrainingInputs, _details, artifact_key
    from tests.helpers import hyperparameters

    def publish(key, **output):
        return artifacts.publish(store, key, Output(**output), 0)

    def record(base, score=None, weights=tiny_model, near_copies=()):
        checked = {"benchmarks": {"caters": [], "mctaco": []}}
        stories = publish(ArtifactKey("prepare", 1, revisions=checked))
        dataset = publish(
            ArtifactKey("sample", 1, {"copies": list(near_copies)}, {"stories": stories}),
            counts={"training chains": 1200},
            details={"near_copies": dict.fromkeys(near_copies, 1)},
        )
        inputs = TrainingInputs(hyperparameters("temporalbart-indexed", steps=40), dataset, base)
        files = write_folder(store, lambda to: shutil.copytree(weights, to, dirs_exist_ok=True))
        model = publish(
            artifact_key(store, inputs, None),
            files={"model": files},
            details=_details(inputs, Output()),
        )
        for name in ("latest", "temporalbart-indexed"):
            names.name_model(store, name, model)
        if score:
            row = {"benchmark": "caters", "subset": "all", "metric": "pairwise_accuracy", "n": 90}
            row |= {"value": score, "low": score - 5, "high": score + 5, "setting": "zero-shot"}
            rows = [
                row | {"system": system, "decoding": "beam"}
                for system in ("random", "temporalbart-indexed")
            ]
            scores = {"scores": store.write_rows(rows, schemas.SCORES)}
            report = publish(ArtifactKey("report", 1, {"score": score}), files=scores).reference()
            models = {"temporalbart-indexed": model.reference()}
            names.record_version(store, "run", report, report, models)
        return model

    return record


@pytest.fixture
def hub_bart(hub, tiny_bart, store):
    """The tiny BART as a base on the hub, with no `model.` in its names, as bart-base has none."""
    from safetensors.numpy import load_file, save_file

    from thenwhat.models import DEFAULT_MODEL, TRAINED
    from training.pretrained import locate

    folder = shutil.copytree(tiny_bart, store.local_path("..") / "bare-bart")
    weights = load_file(tiny_bart / "model.safetensors")
    bare = {name.removeprefix("model."): tensor for name, tensor in weights.items()}
    save_file(bare, folder / "model.safetensors")
    hub.publish("ada/bart", folder)
    return locate("ada/bart", store, TRAINED[DEFAULT_MODEL])
