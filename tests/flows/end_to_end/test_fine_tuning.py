"""A run that starts from an exported TemporalBART."""

import shutil

import pytest

from tests.flows.commands import forked, json_of, manifest_of, query, store_in
from thenwhat.models.record import ModelRecord, read_record

pytestmark = pytest.mark.slow


def test_a_model_is_fine_tuned_scored_and_exported_as_its_base_asks(fresh, command, tiny_model):
    base = shutil.copytree(tiny_model, fresh / "recipes")
    ModelRecord(model="temporalbart-indexed", decoding="choices").write(base)
    command = [*command, "--set=train.base=recipes", "--set=evaluate.benchmarks=caters"]
    done = forked(fresh, *command)
    assert "fine-tuned from recipes, 20 steps" in done.stdout
    assert "fine-tuned from recipes" in (fresh / "thenwhat-store/reports/v1.html").read_text()
    assert manifest_of(store_in(fresh), "train").details["base"] == "recipes"
    scored = "SELECT DISTINCT decoding, unchecked FROM scores WHERE benchmark = 'caters'"
    assert query(fresh, f"{scored} AND budget NOT NULL") == [
        {"decoding": "choices", "unchecked": True}
    ]
    forked(fresh, "export", "v1", "mine")
    record = read_record(fresh / "mine")
    assert (record.base, record.decoding, record.checked) == ("recipes", "choices", [])

    def training():
        [plan] = json_of(fresh, *command, "--dry-run")
        return next(stage["action"] for stage in plan["stages"] if stage["stage"] == "train")

    assert training() == "reuse"
    shutil.copyfile(fresh / "mine/model.safetensors", base / "model.safetensors")
    assert training() == "build"
