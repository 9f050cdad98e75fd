"""Models by their hub id, from a stand-in for the hub on loopback."""

import json
import shutil
from pathlib import Path

import pytest

import thenwhat
from tests.helpers import thenwhat as run
from thenwhat import InputError, ThenwhatError
from thenwhat.models import BUNDLED

EVENTS = ["Noor paid the bill", "Noor ordered soup", "Noor sat down"]


@pytest.fixture
def copy(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "copy")


def test_a_hub_model_answers_as_its_folder_does_and_then_offline(hub, tiny_model):
    commit = hub.publish("ada/steps", tiny_model)
    expected = thenwhat.load(tiny_model).rank(EVENTS)
    assert thenwhat.load("ada/steps").rank(EVENTS) == expected

    hub.asked.clear()
    thenwhat.load(f"ada/steps@{commit}")
    assert hub.asked == []
    hub.stop()
    assert thenwhat.load("hf://ada/steps").rank(EVENTS) == expected


def test_a_mirror_need_not_say_what_it_lacks(hub):
    hub.publish("ada/steps", BUNDLED)
    hub.sends_error_codes = False
    assert thenwhat.load("ada/steps").order(EVENTS) == thenwhat.load().order(EVENTS)


def test_a_revision_is_a_branch_or_a_commit(hub, tiny_model):
    old = hub.publish("ada/steps", BUNDLED)
    assert thenwhat.load("ada/steps").name == "pairnet"
    hub.publish("ada/steps", BUNDLED, branch="refs/pr/1")
    hub.publish("ada/steps", tiny_model)
    assert thenwhat.load("ada/steps").name == "temporalbart-indexed"
    for name in (f"ada/steps@{old}", "ada/steps@refs/pr/1"):
        assert thenwhat.load(name).name == "pairnet"


def test_the_library_takes_a_revision_for_a_hub_id_alone(hub, tiny_model):
    hub.publish("ada/steps", tiny_model)
    hub.publish("ada/steps", BUNDLED, branch="small")
    assert thenwhat.load("ada/steps", revision="small").name == "pairnet"
    for model in (None, "large", tiny_model, "ada/steps@main"):
        with pytest.raises(InputError, match="A revision is for a hub id"):
            thenwhat.load(model, revision="small")


def test_the_command_takes_a_hub_id(hub, tmp_path):
    hub.publish("ada/steps", BUNDLED, branch="v1.0")
    done = run("order", *EVENTS, "--model", "ada/steps@v1.0", cwd=tmp_path)
    assert done.stdout == run("order", *EVENTS, cwd=tmp_path).stdout != ""
    assert "Downloading ada/steps" in done.stderr


def test_code_and_pickles_are_never_fetched(hub, copy):
    extras = {"modeling.py", "pytorch_model.bin", "training_args.bin", "adapter_config.json"}
    for name in extras:
        (copy / name).write_text("not to be read")
    hub.publish("ada/steps", copy)
    assert sorted(thenwhat.load("ada/steps").order(EVENTS).order) == [0, 1, 2]
    assert not extras & {Path(path).name for path in hub.asked}


def test_pickled_weights_do_not_stand_in_for_safetensors(hub, copy):
    (copy / "model.safetensors").rename(copy / "pytorch_model.bin")
    hub.publish("ada/steps", copy)
    for model in (copy, "ada/steps"):
        with pytest.raises(InputError, match="pickled weights are never read"):
            thenwhat.load(model)


@pytest.mark.parametrize(
    ("file", "setting"),
    [
        ("config.json", {"auto_map": {"AutoModel": "modeling.Mine"}}),
        ("config.json", {"transformers_weights": "adapter_model.bin"}),
        ("config.json", {"_attn_implementation_internal": "ada/kernel"}),
        ("config.json", {"attn_implementation": "ada/kernel"}),
        ("config.json", {"quantization_config": {"quant_method": "fp8"}}),
        ("generation_config.json", {"custom_generate": "ada/search"}),
        ("tokenizer_config.json", {"auto_map": {"AutoTokenizer": ["words.Mine", None]}}),
        ("tokenizer_config.json", {"tokenizer_file": "../elsewhere.json"}),
        ("tokenizer_config.json", {"fast_tokenizer_files": ["../tokenizer.1.json"]}),
    ],
)
def test_a_config_that_names_code_or_another_file_is_refused(hub, copy, file, setting):
    (copy / file).write_text(json.dumps(json.loads((copy / file).read_text()) | setting))
    hub.publish("ada/steps", copy)
    for model in (copy, "ada/steps"):
        with pytest.raises(InputError, match=f"refused: its {file} sets {next(iter(setting))}"):
            thenwhat.load(model)


def test_a_ranker_builds_only_the_networks_that_it_trains(tiny_ranker, tmp_path):
    config = shutil.copytree(tiny_ranker, tmp_path / "ranker") / "config.json"
    config.write_text(config.read_text().replace('"roberta"', '"timm_wrapper"'))
    with pytest.raises(InputError, match="its network is a timm_wrapper"):
        thenwhat.load(config.parent)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ada/stesp", "neither a folder nor a model on the hub"),
        ("ada/steps@v9", "ada/steps has no revision v9"),
        ("ada/bart", "not a thenwhat model: the hub has no thenwhat.json"),
    ],
)
def test_what_the_hub_lacks_is_named(hub, tiny_model, tiny_bart, name, cause):
    hub.publish("ada/steps", tiny_model)
    hub.publish("ada/bart", tiny_bart)
    with pytest.raises(InputError, match=cause):
        thenwhat.load(name)


def test_a_hub_that_is_down_is_not_a_missing_model(hub):
    hub.stop()
    with pytest.raises(ThenwhatError, match="cannot be downloaded") as raised:
        thenwhat.load("ada/steps")
    assert not isinstance(raised.value, InputError)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *(
            (path, "There is no model folder")
            for path in ("exports/mien", "./mine", "../mine", "~/mine", "/srv/mine", "out/mine/")
        ),
        ("store/models/mine", "There is no model folder"),
        ("out/model.tar.gz", "There is no model folder"),
        (Path("out/mine"), "There is no model folder"),
        ("notes.txt", "is a file"),
        ("lagre", "did you mean large"),
        ("Bundled", "did you mean bundled"),
        ("zzz", "`thenwhat models` lists them"),
        ("", "neither a folder nor a model's name"),
    ],
)
def test_a_mistyped_path_or_name_is_not_sent_to_the_hub(hub, tmp_path, monkeypatch, name, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "exports").mkdir()
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match=cause):
        thenwhat.load(name)
    assert hub.asked == []
