import re
import shutil

import numpy as np
import pytest
import yaml
from safetensors.numpy import load_file, save_file
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import thenwhat
from flows.models import export
from tasks.config import EvaluateConfig
from tasks.evaluate.systems import external_systems
from tasks.evaluate.systems import trained as trained_system
from tests.helpers import json_lines
from thenwhat import InputError
from thenwhat.models import DEFAULT_MODEL, LARGE, TRAINED, adapters
from thenwhat.models.record import ModelRecord, read_record, read_scores
from training.pretrained import locate
from training.provenance import record_of

EVENTS = ["Ivo ate the pear", "Ivo picked a pear", "Ivo washed it"]
BART = TRAINED[DEFAULT_MODEL]


def card_in(folder):
    _, metadata, text = (folder / "README.md").read_text().split("---\n", 2)
    return yaml.safe_load(metadata), text


@pytest.fixture
def changed_model(tiny_model, tmp_path):
    """The tiny model, with a difference of rank 2 from its base in each matrix."""
    folder, random = shutil.copytree(tiny_model, tmp_path / "changed"), np.random.default_rng(0)
    weights = load_file(tiny_model / "model.safetensors")
    for tensor in weights.values():
        if tensor.ndim == 2:
            up, down = (random.normal(0, 0.2, (2, size)) for size in tensor.shape)
            tensor += up.T @ down
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    return folder


def test_a_stores_model_leaves_with_its_record_scores_and_decoding(
    ask, store, trained, hub_bart, tiny_model, tmp_path
):
    trained(hub_bart, score=61)
    ask("export", "latest", "out/mine", "--store", store.root)
    folder = tmp_path / "out" / "mine"
    metadata, text = card_in(folder)
    assert (metadata["base_model"], "license" in metadata) == ("ada/bart", False)
    for fact in (hub_bart.revision, "40 steps of 64", "chains: 1,200", "61.0 (56.0 to 66.0)"):
        assert fact in text
    for path in folder.iterdir():
        assert str(tmp_path.parent).encode() not in path.read_bytes(), path.name
    assert json_lines(ask("models", folder, "--json").stdout)[0]["scores"][0]["value"] == 61
    expected = thenwhat.load(tiny_model, decoding="beam").rank(EVENTS)
    assert thenwhat.load(folder).rank(EVENTS) == expected


def test_the_cards_examples_run(ask, tiny_model, tmp_path, capsys):
    ask("export", tiny_model, "mine")
    ours, theirs = re.findall(r"```python\n(.*?)```", card_in(tmp_path / "mine")[1], re.DOTALL)
    exec(ours.replace("MODEL", "mine"))
    assert "Mia baked a cake" in capsys.readouterr().out
    exec(theirs.replace("MODEL", "mine").replace("**inputs", "**inputs, max_length=5"))
    assert capsys.readouterr().out.startswith("</s>")


def test_a_ranker_and_the_bundled_model_answer_the_same_once_exported(ask, tiny_ranker, tmp_path):
    for model, name in (("bundled", "small"), (tiny_ranker, "ranker")):
        ask("export", model, name)
        assert repr(thenwhat.load(name).order(EVENTS)) == repr(thenwhat.load(model).order(EVENTS))
    metadata, text = card_in(tmp_path / "small")
    assert metadata["license"] == "cc-by-4.0" and "CC BY 4.0" in text and "](../" not in text


def test_an_adapter_stands_for_its_model_and_merges_into_a_plain_bart(
    ask, store, trained, hub_bart, changed_model, tmp_path
):
    trained(hub_bart, score=61, weights=changed_model)
    done = ask("export", "latest", "small", "--adapter", "--rank=2", "--store", store.root)
    assert "keeps 100.0%" in done.stderr
    small = tmp_path / "small"
    assert adapters.read_config(small)[:2] == ("ada/bart", hub_bart.revision)
    weights = changed_model / "model.safetensors"
    assert (small / "adapter.safetensors").stat().st_size < weights.stat().st_size / 4
    assert "before the weights were cut to rank 2" in card_in(small)[1]

    ask("export", "small", "merged")
    expected, merged = load_file(weights), load_file(tmp_path / "merged" / "model.safetensors")
    assert merged.keys() == expected.keys()
    for name, tensor in merged.items():
        np.testing.assert_allclose(tensor, expected[name], atol=0.01)
    _, loading = AutoModelForSeq2SeqLM.from_pretrained("merged", output_loading_info=True)
    assert not any(loading.values())
    assert "<EVENT29>" in AutoTokenizer.from_pretrained("merged").get_vocab()
    assert thenwhat.load("merged").rank(EVENTS) == thenwhat.load("small").rank(EVENTS)
    assert read_scores(tmp_path / "merged") == read_scores(small)
    assert (tmp_path / "merged" / "README.source.md").read_text().endswith(card_in(small)[1])


def test_an_adapter_on_the_hub_loads_and_is_a_base(ask, hub, hub_bart, changed_model, store):
    ask("export", changed_model, "small", "--adapter", "--base=ada/bart")
    hub.publish("ada/small", changed_model.parent / "small")
    assert thenwhat.load("ada/small").rank(EVENTS) == thenwhat.load("small").rank(EVENTS)
    for name in ("ada/small", "small"):
        base = locate(name, store, BART)
        assert base.record.pretrained == f"ada/bart@{hub_bart.revision}"
        assert (base.fetch() / "model.safetensors").is_file()


def test_large_leaves_as_it_ships_with_its_credit(ask, hub, tmp_path):
    ask("export", "large", "mine", "--adapter")
    folder = tmp_path / "mine"
    for name in ("adapter.safetensors", "scores.json"):
        assert (folder / name).read_bytes() == (LARGE / name).read_bytes()
    metadata, text = card_in(folder)
    assert (metadata["license"], metadata["base_model"]) == ("cc-by-4.0", "facebook/bart-large-cnn")
    assert "African Storybook" in text and "Lewis et al." in text and hub.asked == []
    assert read_record(folder).decoding == "choices"


def test_a_model_that_began_as_large_says_so_and_keeps_its_credit(ask, store, trained, tmp_path):
    model = trained(locate("large", store, BART), score=61)
    assert model.details["budget"].startswith("fine-tuned from large, 40 steps")
    assert trained_system(store, model).own_decoding(EvaluateConfig()) == "choices"
    ask("export", "v1", "mine", "--store", store.root)
    metadata, text = card_in(tmp_path / "mine")
    assert "| Started from | large" in text and "African Storybook" in text
    assert "license" not in metadata
    assert read_record(tmp_path / "mine").decoding == "choices"


def test_what_a_base_saw_stays_on_the_record(ask, store, trained, changed_model, tmp_path):
    ModelRecord(model=BART.name, checked=["caters", "esl"]).write(changed_model)
    trained(locate(str(changed_model), store, BART), near_copies=["caters"])
    ask("export", "latest", "parent", "--store", store.root)
    [system] = external_systems(store, EvaluateConfig(folders=["parent"]))
    grandchild = record_of(store, trained(locate("parent", store, BART)))
    for record in (system.record, grandchild):
        assert (record.checked, record.in_domain) == (["caters"], ["rocstories"])


def test_a_strangers_record_stays_text_in_the_card(ask, changed_model, tmp_path):
    ModelRecord(model=BART.name, budget="<img src=x> | [a](b)\n# c").write(changed_model)
    ask("export", changed_model, "mine")
    assert r"| \<img src=x\> \| \[a\](b) \# c |" in card_in(tmp_path / "mine")[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["bundled", "notes"], "notes already exists"),
        (["bundled", "notes/a.txt"], "already exists"),
        (["bundled", "notes/a.txt/mine"], "cannot be written"),
        (["bundled", "."], "already exists"),
        (["bundled", "mine", "--adapter"], "Only a TemporalBART has an adapter form"),
        (["large", "mine", "--rank=4"], "add --adapter"),
        (["changed", "mine", "--adapter"], "give it as --base"),
        (["changed", "mine", "--adapter", "--base=ada/gpt"], "ada/gpt is not this model's base"),
        (["notes", "mine"], "not a thenwhat model"),
        (["lareg", "mine"], "did you mean large"),
    ],
)
def test_a_refused_export_changes_nothing(
    ask, hub, changed_model, tiny_gpt2, tmp_path, arguments, cause
):
    hub.publish("ada/gpt", tiny_gpt2)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "a.txt").write_text("mine")
    with pytest.raises(InputError, match=cause):
        ask("export", *arguments)
    assert {path.name for path in tmp_path.iterdir()} <= {"changed", "notes", "hub"}
    assert [path.read_text() for path in (tmp_path / "notes").iterdir()] == ["mine"]


def test_an_empty_folder_is_filled_unless_a_file_arrives_first(ask, tmp_path, monkeypatch):
    for name in ("empty", "busy"):
        (tmp_path / name).mkdir()
    ask("export", "bundled", "empty")
    assert thenwhat.load("empty").name == "pairnet"

    monkeypatch.setattr(export, "model_card", lambda *_: (tmp_path / "busy/a.txt").touch() or "")
    with pytest.raises(InputError, match="busy cannot be written"):
        ask("export", "bundled", "busy")
    assert [path.name for path in (tmp_path / "busy").iterdir()] == ["a.txt"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["busy", "empty"]


def test_a_damaged_model_is_not_exported(ask, changed_model):
    weights = changed_model / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        ask("export", changed_model, "mine")
