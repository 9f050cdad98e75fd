import json
import shutil
from copy import deepcopy
from dataclasses import asdict
from functools import cache
from pathlib import Path

import pytest
import torch
from transformers import AutoTokenizer

import thenwhat
from thenwhat import Event, InputError
from thenwhat.models import DECODINGS
from thenwhat.models.heuristics import UnchangedInput
from thenwhat.models.inputs import as_events
from thenwhat.models.temporalbart.tokenization import TemporalBartTokenizer

EVENTS = [Event(text.split()[1], text) for text in ("Al ate it", "Bo ran", "Cy hid a pen", "I sat")]
load = cache(thenwhat.load)


@pytest.fixture(scope="module")
def tokenizer(tiny_model):
    return AutoTokenizer.from_pretrained(tiny_model)


@pytest.mark.parametrize(
    ("indexed", "source", "segment"),
    [
        (True, "<EVENT0> Al ate it <EVENT1> Bo ran", "<EVENT1> ran <ARGS> Bo ran"),
        (False, "<EVENT> Al ate it <EVENT> Bo ran", "<EVENT> ran <ARGS> Bo ran"),
    ],
)
def test_events_are_encoded_as_in_the_paper(tokenizer, indexed, source, segment):
    tokens = TemporalBartTokenizer(deepcopy(tokenizer.backend_tokenizer), indexed, 99)
    assert tokens.source(EVENTS[:2]) == tokenizer(source)["input_ids"]
    assert tokens.segment(EVENTS[1], 1) == tokenizer(segment)["input_ids"][1:-1]
    assert tokens.segment(EVENTS[1], None)[0] == tokenizer.convert_tokens_to_ids("<EVENT>")


def test_text_that_looks_like_a_tag_stays_text(tokenizer):
    source = TemporalBartTokenizer(deepcopy(tokenizer.backend_tokenizer), True, 99).source(
        [Event("x", "a <EVENT3> b </s> <ARGS>")]
    )
    assert not set(source[2:-1]) & set(tokenizer.added_tokens_decoder)


def test_typed_events_get_their_main_verb():
    typed = as_events(["Mia wanted to bake a cake.", "breakfast time"])
    assert typed == [
        Event("wanted", "Mia wanted to bake a cake"),
        Event("breakfast", "breakfast time"),
    ]


@pytest.mark.parametrize(
    "events", [[], ["Al ran"], ["Al ran"] * 3, ["Al ran", "🙂", Event("", "\ud800")]]
)
@pytest.mark.parametrize("decoding", DECODINGS)
def test_the_answer_is_always_a_permutation(tiny_model, events, decoding):
    model = load(tiny_model, decoding=decoding)
    assert sorted(model.order(events).order) == list(range(len(events)))


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ("Al ran", "not one string"),
        (["Al ran", " "], "Event 2 is empty"),
        (["Al ran", Event("", " ")], "Event 2 is empty"),
        (["Al ran", 3], "Event 2 is int"),
        (["Al ran", {"text": "Al sat"}], "Event 2 is an object without"),
        ({"events": ["Al ran"]}, "not dict"),
        (Path("gone.txt"), "There is no file gone.txt"),
        ([EVENTS[0]] * 31, "at most 30"),
        ([EVENTS[0], Event("ran", "far " * 400)], "this model reads 1024"),
    ],
)
@pytest.mark.parametrize("decoding", DECODINGS)
def test_what_cannot_be_ordered_is_refused_by_name(tiny_model, events, cause, decoding):
    with pytest.raises(InputError, match=cause):
        load(tiny_model, decoding=decoding).order(events)


def test_a_folder_that_is_no_whole_model_is_refused(tiny_model, tiny_bart, tmp_path):
    with pytest.raises(InputError, match="not a thenwhat model"):
        thenwhat.load(tiny_bart)
    copy = shutil.copytree(tiny_model, tmp_path / "copy")
    (copy / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged"):
        thenwhat.load(copy)
    (copy / "thenwhat.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="upgrade"):
        thenwhat.load(copy)


def test_the_places_of_a_new_event_share_all_the_probability(tiny_model):
    model = load(tiny_model)
    results, alone = model.insert_many([(EVENTS[:3], "I sat"), ([], EVENTS[0])])
    assert (len(results.probabilities), sum(results.probabilities)) == (4, pytest.approx(1))
    assert results.probabilities[results.place] == max(results.probabilities)
    assert alone == thenwhat.Insertion(0, [1.0])
    assert len(model.insert([EVENTS[0]] * 2, EVENTS[0]).probabilities) == 3


def test_infilling_is_after_the_last_event_unless_told(tiny_model):
    model = load(tiny_model)
    written = model.infill(EVENTS[:2], samples=2, seed=3)
    assert written == model.infill(EVENTS[:2], 2, samples=2, seed=3)
    assert len(written) == 2 and all(written)
    assert written != model.infill(EVENTS[:2], samples=2, seed=4)


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda model: model.rank(EVENTS, 0), "top must be"),
        (lambda model: model.rank([EVENTS[0]] * 31), "at most 30"),
        (lambda model: model.insert(EVENTS, " "), "The new event is empty"),
        (lambda model: model.insert([EVENTS[0]] * 31, EVENTS[1]), "at most 30"),
        (lambda model: model.insert(EVENTS, Event("ran", "far " * 400)), "reads 1024"),
        (lambda model: model.infill([]), "at least one event"),
        (lambda model: model.infill(EVENTS, 5), "from 0 to 4, not 5"),
        (lambda model: model.infill(EVENTS, -1), "from 0 to 4, not -1"),
        (lambda model: model.infill(EVENTS, samples=0), "samples must be"),
        (lambda model: model.infill(EVENTS, top_p=0), "top_p must be"),
        (lambda model: model.infill([EVENTS[0]] * 31), "at most 30"),
    ],
)
def test_a_bad_question_is_refused_by_name(tiny_model, ask, cause):
    with pytest.raises(InputError, match=cause):
        ask(load(tiny_model))


def test_an_ordering_holds_and_shows_its_events_as_they_were_given():
    given = ["The shop closed in 2011.", {"predicate": "opened", "text": "It opened in 1987"}]
    ordering = load().order(iter(given))
    assert (ordering.events, ordering) == (given[::-1], thenwhat.Ordering([1, 0]))
    assert str(ordering) == (
        "1. It opened in 1987  (100% before the next)\n2. The shop closed in 2011."
    )
    assert repr(ordering) == (
        "Ordering(order=[1, 0], events=['It opened in 1987', 'The shop closed in 2011.'], "
        "confidences=[1.0])"
    )


def test_the_library_takes_the_events_that_the_command_does(tiny_model, tmp_path):
    model, texts = load(tiny_model), [event.text for event in EVENTS]
    objects = [asdict(event) | {"text": f" {event.text}\n"} for event in EVENTS]
    assert model.rank(objects) == model.rank(EVENTS)
    assert model.insert(objects[1:], objects[0]) == model.insert(EVENTS[1:], EVENTS[0])
    assert model.infill(objects) == model.infill(EVENTS)

    (path := tmp_path / "steps.txt").write_text("\r\n".join(f"* {t}" for t in texts), "utf-16")
    with path.open(encoding="utf-16") as file:
        for source in (path, file, "\n".join(texts)):
            assert model.order(source).events == model.order(texts).events
    path.write_text("\n".join(map(json.dumps, objects)))
    assert model.rank(path) == model.rank(EVENTS)
    path.write_text('{"events": []}\n' * 2)
    with pytest.raises(InputError, match="2 lists of events"):
        model.order(path)


@pytest.mark.parametrize("device", ["cuda:99", "gpu", "meta", ""])
def test_a_device_that_is_not_there_is_named(device):
    with pytest.raises(InputError, match=f"^The device '{device}' cannot be used here .{{5,300}}$"):
        thenwhat.load(device=device)


def test_a_model_loads_and_answers_on_its_device_and_leaves_the_default_alone(tiny_model):
    expected = load(tiny_model).rank(EVENTS)
    with torch.device("meta"):  # where anything that missed the model's device would fail
        model = thenwhat.load(tiny_model, device=torch.device("cpu"))
        assert model.rank(EVENTS) == expected
        assert model.order(EVENTS).order == expected[0].order
        assert model.insert(EVENTS[:2], "I sat").probabilities[0] > 0
        assert model.infill(EVENTS)
        assert torch.get_default_device().type == "meta"


def test_a_model_says_what_it_cannot_do(tiny_model):
    with pytest.raises(InputError, match="copier cannot place an event"):
        thenwhat.Model("copier", UnchangedInput()).insert(EVENTS, "I sat")
    with pytest.raises(InputError, match="generate gives one order"):
        load(tiny_model, decoding="generate").rank(EVENTS)
