from types import SimpleNamespace

from storage import artifacts, names, schemas
from storage.artifacts import ArtifactKey
from storage.records import Output
from tasks.config import EvaluateConfig
from tasks.report import promote
from tasks.runtime.display import Display
from tests.helpers import plain_events, publish
from thenwhat.models import DEFAULT_MODEL, TRAINED


def examples(*ids):
    return [{"example_id": name, "events": plain_events(f"{name} ran")} for name in ids]


def test_best_moves_only_when_the_held_out_score_holds(store, monkeypatch):
    known = {}

    def predict(run, system, held_out, config):
        """A model is perfect on the chain that it trained on."""
        skill, trained_on = known[system.name]
        rows = [
            {**row, "pairwise_accuracy": 1 if row["example_id"] == trained_on else skill}
            for row in store.read_rows(held_out["held-out"].files)
        ]
        return Output(files={"predictions": store.write_rows(rows, schemas.PREDICTIONS)})

    def model(name, skill, trained_on="z"):
        dataset = publish(store, "train", examples(trained_on), schemas.EXAMPLES)
        monkeypatch.setitem(TRAINED, name, TRAINED[DEFAULT_MODEL])
        config, known[name] = {"model": name}, (skill, trained_on)
        files = {"model": store.write_rows([{"text": name}], schemas.STORIES)}
        key = ArtifactKey("model", 1, config, {"dataset": dataset})
        return artifacts.publish(store, key, Output(files=files), 0)

    def best_after(*models, held_out="ab"):
        run = SimpleNamespace(store=store, display=Display(), record=SimpleNamespace(version="v1"))
        dataset = publish(store, "held-out", examples(*held_out), schemas.EXAMPLES)
        promote.promote(run, None, models, dataset, EvaluateConfig())
        return names.named_model(store, "best").config["model"]

    monkeypatch.setattr(promote, "predict", predict)
    assert best_after(model("weak", 0.5), model("fair", 0.6)) == "fair"
    assert best_after(model("worse", 0.59)) == "fair"
    assert best_after(model("equal", 0.6, trained_on="a"), held_out="b") == "equal"
    assert best_after(model("untried", 0.9), held_out="") == "equal"
    assert best_after(model("better", 0.7)) == "better"
