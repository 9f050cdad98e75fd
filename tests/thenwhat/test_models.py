import itertools
import json
import shutil

import pytest
import torch
from transformers import AutoTokenizer, BartForConditionalGeneration

import thenwhat
from thenwhat import Event, InputError
from thenwhat.models import DECODINGS
from thenwhat.models.by_pairs import ByPairs
from thenwhat.models.event_tokens import EventTokens
from thenwhat.models.prefix_tree import PrefixTree
from thenwhat.models.temporalbart import TemporalBart
from thenwhat.models.typed_events import as_events

EVENTS = [Event(text.split()[1], text) for text in ("Al ate it", "Bo ran", "Cy hid a pen", "I sat")]


@pytest.fixture(scope="module")
def bart(tiny_model):
    return BartForConditionalGeneration.from_pretrained(tiny_model).eval().requires_grad_(False)


@pytest.fixture(scope="module")
def tokenizer(tiny_model):
    return AutoTokenizer.from_pretrained(tiny_model)


def plain_log_probability(bart, source, output):
    """Of the tokens after <s>, by the stock forward pass."""
    target = torch.tensor([[bart.config.decoder_start_token_id, bart.config.bos_token_id, *output]])
    logits = bart(input_ids=torch.tensor([source]), decoder_input_ids=target[:, :-1]).logits
    return logits[0, 1:].log_softmax(-1).gather(1, target[0, 2:, None]).sum().item()


@pytest.mark.parametrize(
    ("indexed", "source", "segment"),
    [
        (True, "<EVENT0> Al ate it <EVENT1> Bo ran", "<EVENT1> ran <ARGS> Bo ran"),
        (False, "<EVENT> Al ate it <EVENT> Bo ran", "<EVENT> ran <ARGS> Bo ran"),
    ],
)
def test_events_are_spelt_as_in_the_paper(tokenizer, indexed, source, segment):
    tokens = EventTokens(tokenizer, indexed)
    assert tokens.source(EVENTS[:2]) == tokenizer(source)["input_ids"]
    assert tokens.segment(EVENTS[1], 1) == tokenizer(segment)["input_ids"][1:-1]
    assert tokens.segment(EVENTS[1], None)[0] == tokenizer.convert_tokens_to_ids("<EVENT>")


def test_text_that_spells_a_tag_stays_text(tokenizer):
    source = EventTokens(tokenizer, True).source([Event("x", "a <EVENT3> b </s> <ARGS>")])
    assert not set(source[2:-1]) & set(tokenizer.added_tokens_decoder)


def test_the_prefix_tree_gives_the_stock_probabilities(bart):
    source = [0, 9, 8, 7, 2]
    tree = PrefixTree(bart, source)
    root = tree.root([2, 0])
    left, _, right = tree.extend([(root, [5, 6]), (root, [9]), (root, [7, 8, 9])])
    grown = tree.extend([(right, [11]), (left, [12, 13]), (right, [14, 15])])
    for prefix, output in zip(
        grown, ([7, 8, 9, 11], [5, 6, 12, 13], [7, 8, 9, 14, 15]), strict=True
    ):
        expected = plain_log_probability(bart, source, output)
        assert prefix.log_probability == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("indexed", [True, False])
def test_a_wide_beam_finds_the_likeliest_order(bart, tokenizer, indexed):
    tokens = EventTokens(tokenizer, indexed)

    def likelihood(order):
        output = [token for at in order for token in tokens.segment(EVENTS[at], at)]
        return plain_log_probability(bart, tokens.source(EVENTS), [*output, tokens.last])

    best = max(itertools.permutations(range(4)), key=likelihood)
    assert TemporalBart(bart, tokens, beams=24).order(EVENTS).order == list(best)


def test_pairs_follow_the_stock_tag_probabilities_whatever_the_input_order(bart, tokenizer):
    tokens = EventTokens(tokenizer, True)

    def log_odds(first, second):
        source = tokens.source([first, second])
        zero, one = (plain_log_probability(bart, source, [tokens.tag(at)]) for at in (0, 1))
        return torch.tensor(zero - one)

    def leads(event):
        return sum(((log_odds(event, o) - log_odds(o, event)) / 2).sigmoid() for o in EVENTS)

    expected = sorted(EVENTS, key=leads, reverse=True)
    for shuffled in itertools.permutations(EVENTS):
        assert [shuffled[at] for at in ByPairs(bart, tokens).order(shuffled).order] == expected


def test_typed_events_get_their_main_verb():
    typed = as_events(["Mia wanted to bake a cake.", "breakfast time"])
    assert typed == [
        Event("wanted", "Mia wanted to bake a cake"),
        Event("breakfast", "breakfast time"),
    ]


@pytest.mark.parametrize("events", [[], ["Al ran"], ["Al ran"] * 3, ["Al ran", "🙂", EVENTS[0]]])
@pytest.mark.parametrize("decoding", DECODINGS)
def test_the_answer_is_always_a_permutation(tiny_model, events, decoding):
    model = thenwhat.load(tiny_model, decoding=decoding)
    assert sorted(model.order(events).order) == list(range(len(events)))


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ("Al ran", "not one string"),
        (["Al ran", " "], "Event 2 is empty"),
        (["Al ran", 3], "Event 2 is int"),
        ([EVENTS[0]] * 31, "at most 30"),
        ([EVENTS[0], Event("ran", "far " * 400)], "this model reads 1024"),
    ],
)
@pytest.mark.parametrize("decoding", DECODINGS)
def test_what_cannot_be_ordered_is_refused_by_name(tiny_model, events, cause, decoding):
    with pytest.raises(InputError, match=cause):
        thenwhat.load(tiny_model, decoding=decoding).order(events)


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
