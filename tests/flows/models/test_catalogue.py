import shutil
from pathlib import Path

import pytest

from infra.shipped_scores import published_scores
from tests.helpers import ROOT, json_lines, offline_and_light
from thenwhat import InputError
from thenwhat.models import SHIPPED
from thenwhat.models.record import read_scores


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_has_its_published_scores(name):
    published = published_scores(ROOT / "results", name)
    assert published.scores and read_scores(SHIPPED[name]) == published, "Run `make scores`."


def test_the_shipped_models_are_listed_with_no_store_network_or_torch(tmp_path):
    rows = json_lines(offline_and_light("models", "--json", cwd=tmp_path))
    assert {row["names"][0]: Path(row["folder"]) for row in rows} == SHIPPED
    assert all(row["scores"] for row in rows) and list(tmp_path.iterdir()) == []


def test_a_stores_models_are_listed_under_every_name_that_means_them(
    ask, store, trained, hub_bart, tiny_model, tmp_path
):
    trained(hub_bart, score=55)
    trained(hub_bart, score=61)
    (shutil.copytree(tiny_model, tmp_path / "other") / "notes.txt").touch()
    trained(hub_bart._replace(revision="b" * 40), weights=tmp_path / "other")
    unscored, scored = json_lines(ask("models", "--store", store.root, "--json").stdout)[2:]
    assert (unscored["names"], unscored["scores"]) == (["latest", "temporalbart-indexed"], [])
    assert (scored["names"], scored["base"]) == (["v2", "v1"], "ada/bart")
    assert [score["value"] for score in scored["scores"]] == [61]
    [by_folder] = json_lines(ask("models", scored["folder"], "--json").stdout)
    assert by_folder == scored | {"names": [scored["folder"]]}

    shown = ask("models", "--store", store.root).stdout
    assert "v2, v1: a temporalbart-indexed, for order, insert, infill" in shown
    assert "61.0 (56.0-66.0)" in shown and "not been scored" in shown and scored["folder"] in shown


def test_a_mistyped_store_is_not_an_empty_one(ask):
    with pytest.raises(InputError, match="There is no store at stoer"):
        ask("models", "--store=stoer")
