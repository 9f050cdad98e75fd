"""Fine-tuning from a TemporalBART: in a folder, on the hub, or the one that ships."""

import shutil
from unittest.mock import Mock

import huggingface_hub
import pytest
import torch
from safetensors.torch import load_file

from flows.config import resolve
from flows.config_paths import with_absolute_paths
from tests.bert_baselines import write_bert
from tests.helpers import bart_objective, build_objective, hyperparameters
from thenwhat import InputError
from thenwhat.models import DEFAULT_MODEL, TRAINED
from thenwhat.models.record import ModelRecord, Scores, read_record
from training.pretrained import locate, share

BART = TRAINED[DEFAULT_MODEL]


@pytest.fixture
def exported(tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "recipes")
    ModelRecord(model=BART.name, decoding="choices", checked=["caters"]).write(folder)
    return folder


def untrained_export(objective, folder):
    objective.export(dict(objective.model.named_parameters()), folder)
    return folder


def test_it_starts_with_its_bases_tags_embeddings_and_decoding(exported, tmp_path):
    child = untrained_export(bart_objective(exported), tmp_path / "child")
    before, after = (load_file(folder / "model.safetensors") for folder in (exported, child))
    torch.testing.assert_close(after, before, rtol=0, atol=0)
    assert (child / "tokenizer.json").read_bytes() == (exported / "tokenizer.json").read_bytes()
    assert read_record(child) == ModelRecord(model=BART.name, decoding="choices")


def test_a_plain_model_does_not_inherit_a_decoding_that_needs_indexed_tags(exported, tmp_path):
    ModelRecord(model=BART.name, decoding="tags").write(exported)
    objective = build_objective(hyperparameters("temporalbart"), exported)
    assert read_record(untrained_export(objective, tmp_path / "child")).decoding == "beam"


def test_a_base_is_identified_by_its_weights_and_record_but_not_its_scores(exported, store):
    revisions = [locate(str(exported), store, BART).revision]
    Scores().write(exported)
    (exported / "README.md").write_text("Notes")
    assert locate(str(exported), store, BART).revision == revisions[0]
    ModelRecord(model=BART.name).write(exported)
    revisions.append(locate(str(exported), store, BART).revision)
    with (exported / "model.safetensors").open("ab") as weights:
        weights.write(b" ")
    assert len({*revisions, locate(str(exported), store, BART).revision}) == 3


def test_large_is_a_base_and_is_not_downloaded_to_plan_a_run(hub, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "large").mkdir()
    name = with_absolute_paths(resolve("cpu", settings=["train.base=large"])).train.base
    base = locate(name, store, BART)
    assert (base.name, base.download, hub.asked) == ("large", "facebook/bart-large-cnn", [])
    assert (base.record.shipped, base.record.decoding) == ("large", "choices")


def test_a_hub_base_is_pinned_first_and_its_weights_fetched_later(hub, exported, store):
    commit = hub.publish("ada/recipes", exported, branch="v2")
    base = locate("ada/recipes@v2", store, BART)
    assert (base.revision, base.download) == (commit, "ada/recipes@v2")
    assert base.record.checked == ["caters"]
    assert "ada/recipes/model.safetensors" not in hub.asked
    assert read_record(base.fetch()).decoding == "choices"

    share(base, store)
    hub.stop()
    assert locate("ada/recipes@v2", store, BART).record == base.record


def test_an_export_is_known_after_an_interrupted_first_look(hub, exported, store, monkeypatch):
    hub.publish("ada/recipes", exported)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "thenwhat.models.hub.download_small_files", Mock(side_effect=KeyboardInterrupt)
        )
        locate("ada/recipes", store, BART)
    assert locate("ada/recipes", store, BART).record.checked == ["caters"]


def test_a_hub_base_must_pass_the_checks_that_a_loaded_model_does(hub, exported, store):
    (exported / "generation_config.json").write_text('{"custom_generate": "ada/search"}')
    hub.publish("ada/recipes", exported)
    with pytest.raises(InputError, match="refused"):
        locate("ada/recipes", store, BART).fetch()
    with pytest.raises(InputError, match="refused"):
        locate(str(exported), store, BART)


def test_a_cached_bart_needs_no_network(hub, tiny_bart, store):
    commit = hub.publish("ada/bart", tiny_bart)
    assert locate("ada/bart", store, BART).record is None

    huggingface_hub.hf_hub_download("ada/bart", "model.safetensors")
    hub.asked.clear()
    assert (locate("ada/bart", store, BART).revision, hub.asked) == (commit, [])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bundled", "must be a BART model, and bundled is pairnet"),
        ("best", "give its folder"),
        ("exports/recipse", "not a model folder"),
        ("./recipse", "not a model folder"),
    ],
)
def test_what_cannot_be_a_base_is_refused_here(hub, store, tmp_path, monkeypatch, name, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "exports").mkdir()
    config = with_absolute_paths(resolve("cpu", settings=[f"train.base={name}"]))
    with pytest.raises(InputError, match=cause):
        locate(config.train.base, store, BART)
    assert hub.asked == []


def test_another_family_starts_only_from_an_export_of_its_own_kind(store, tmp_path):
    objective = build_objective(hyperparameters("pairnet"), write_bert(tmp_path / "bert"))
    folder = str(untrained_export(objective, tmp_path / "mine"))
    assert locate(folder, store, TRAINED["pairnet"]).record.model == "pairnet"
    with pytest.raises(InputError, match=r"must be a BERT model, and .* is pairnet"):
        locate(folder, store, TRAINED["pointer"])
