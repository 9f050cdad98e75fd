import json
import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

from tests.bert_baselines import (
    BASELINES,
    MAX_LENGTH,
    TAG,
    WORDS,
    events_of,
    ids_of,
    load,
    objective_of,
    weights_of,
    write_bert,
)
from thenwhat.errors import InputError
from thenwhat.nn.tokenizers import BertEventTokenizer

ORDERERS = ["pairwise-ssvm", "pointer"]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Each untrained model's objective, and its folder."""
    folder = tmp_path_factory.mktemp("baselines")
    base, made = write_bert(folder / "bert"), {}
    for name in BASELINES:
        objective = objective_of(name, base)
        objective.export(weights_of(objective), folder / name)
        made[name] = objective, folder / name
    shutil.rmtree(base)
    return made


@pytest.fixture(scope="module")
def models(exported):
    return {name: load(name, exported[name][1]) for name in BASELINES}


@pytest.fixture(scope="module")
def tokenizer(exported):
    return BertEventTokenizer(
        Tokenizer.from_file(str(exported["pointer"][1] / "tokenizer.json")), 20
    )


def test_text_that_looks_like_a_tag_stays_text(tokenizer):
    [segment] = tokenizer.segments(events_of("[E] Al [SEP] [CLS]"))
    assert segment[0] == TAG
    assert " ".join(WORDS[i] for i in segment[1:]) == "[ e ] al [ sep ] [ cls ]"


@given(st.lists(st.integers(0, 25), min_size=1, max_size=35))
def test_training_cuts_no_more_than_it_must(tokenizer, lengths):
    segments = tokenizer.truncated_segments(["a " * length for length in lengths])
    assert len(segments) == min(len(lengths), 18)
    assert len(tokenizer.join(segments)) == min(20, 2 + len(lengths) + sum(lengths))
    for segment, length in zip(segments, lengths, strict=False):
        assert segment[0] == TAG
        assert len(segment) == length + 1 or len(segment) >= max(map(len, segments)) - 1


@pytest.mark.parametrize("name", ORDERERS)
@torch.no_grad()
def test_the_export_orders_as_the_trained_network_does(exported, models, name):
    network = exported[name][0].model
    lists = [["x y z", "al", "di ate", "b"], ["woke", "slept a b c d"], [*"abcdefghi"]]
    results = models[name].order_many([events_of(*texts) for texts in lists])
    for texts, ordering in zip(lists, results, strict=True):
        ids = torch.tensor(ids_of(texts))
        vectors = network.bert(ids[None]).last_hidden_state[0, ids == TAG]
        assert ordering.order == network.head.order(vectors, 4)
    assert json.loads((exported[name][1] / "thenwhat.json").read_text())["model"] == name


@pytest.mark.parametrize("name", ORDERERS)
def test_none_one_repeated_and_typed_events(models, name):
    lists = [[], events_of("woke"), events_of("ate", "ate", "ate"), ["Al woke.", "\N{SNOWMAN}"]]
    results = models[name].order_many(lists)
    assert [sorted(item.order) for item in results] == [[], [0], [0, 1, 2], [0, 1]]
    assert models[name].order_many([]) == []


def test_haqae_ties_the_places_beside_a_repeated_event(models):
    woke, ate = events_of("woke", "ate")
    [(before, after, last)] = models["haqae"].place_scores([([woke, ate], woke)])
    assert before == after != last
    assert models["haqae"].place_scores([]) == []


@pytest.mark.parametrize("name", BASELINES)
def test_too_much_is_refused_by_name(models, name):
    def answer(*texts):
        *events, last = events_of(*texts)
        if name == "haqae":
            return models[name].place_scores([(events, last)])[0]
        return models[name].order([*events, last]).order

    assert len(answer("a " * (MAX_LENGTH - 5), "b")) == 2
    with pytest.raises(
        InputError, match=f"take {MAX_LENGTH + 1} tokens, and this model reads {MAX_LENGTH}"
    ):
        answer("a " * (MAX_LENGTH - 4), "b")
    with pytest.raises(InputError, match="at most 30 events, and got 31"):
        answer(*"a" * 31)


def change_weights(change):
    return lambda path: save_file(change(load_file(path)), path)


@pytest.mark.parametrize("name", ["pointer", "haqae"])
@pytest.mark.parametrize(
    ("file", "damage"),
    [
        *((file, lambda path: path.unlink()) for file in ("config.json", "model.safetensors")),
        *(
            (file, lambda path: path.write_bytes(path.read_bytes()[:-9]))
            for file in ("config.json", "model.safetensors", "tokenizer.json")
        ),
        ("config.json", lambda path: path.write_text("[]")),
        ("model.safetensors", change_weights(lambda all: dict([*all.items()][1:]))),
        ("model.safetensors", change_weights(lambda all: {k: v / 0 for k, v in all.items()})),
    ],
)
def test_a_damaged_folder_is_bad_input(exported, tmp_path, name, file, damage):
    folder = shutil.copytree(exported[name][1], tmp_path / "model")
    damage(folder / file)
    with pytest.raises(InputError, match="is damaged or incomplete"):
        load(name, folder)


def test_another_models_folder_and_a_newer_format_are_refused(exported, tmp_path):
    with pytest.raises(InputError, match="is damaged or incomplete"):
        load("pointer", exported["pairwise-ssvm"][1])
    (tmp_path / "config.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="upgrade thenwhat"):
        load("haqae", tmp_path)
