"""Loading a TemporalBART without transformers, and ordering in int8."""

import json
import random
import shutil
import subprocess
import sys
from functools import partial

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import BartForConditionalGeneration

import thenwhat
from tests.helpers import stock_logits
from thenwhat import Event, InputError
from thenwhat.models import spec_in
from thenwhat.models.temporalbart import loading
from thenwhat.models.temporalbart.loading import load_bart
from thenwhat.models.temporalbart.network import EMBEDDING_NAMES
from thenwhat.nn.cpu_bf16 import Bf16Linears

TEXTS = ("Al ate it", "Bo ran", "Cy hid a pen", "I sat", "Bo ran on", "Di ate")
EVENTS = [Event(text.split()[1], text) for text in TEXTS]
SHARED, FC1 = "model.shared.weight", "model.decoder.layers.1.fc1.weight"


def changed_copy(model, folder, change):
    """A copy of the model, after `change(config, weights)`."""
    shutil.copytree(model, folder, dirs_exist_ok=True)
    config = json.loads((model / "config.json").read_text())
    weights = load_file(model / "model.safetensors")
    change(config, weights)
    (folder / "config.json").write_text(json.dumps(config))
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    return folder


def untie(config, weights):
    config["tie_word_embeddings"] = False
    weights |= {name: weights[SHARED].clone() for name in EMBEDDING_NAMES}
    weights["lm_head.weight"] = weights[SHARED].flip(0)


VARIANTS = {
    "as exported": lambda *_: None,
    "scaled embeddings": lambda config, _: config.update(scale_embedding=True),
    "relu": lambda config, _: config.update(activation_function="relu"),
    "more decoder heads": lambda config, _: config.update(decoder_attention_heads=4),
    "bf16": lambda _, weights: weights.update({k: v.bfloat16() for k, v in weights.items()}),
    "embeddings under another name": lambda _, weights: weights.update(
        {"model.decoder.embed_tokens.weight": weights.pop(SHARED)}
    ),
    "untied": untie,
}


@pytest.mark.parametrize("variant", VARIANTS)
@torch.inference_mode()
def test_any_bart_gives_the_logits_that_transformers_does(tiny_model, tmp_path, variant):
    folder = changed_copy(tiny_model, tmp_path, VARIANTS[variant])
    bart, tokenizer = load_bart(folder, indexed=True)
    encoding = tokenizer.encode(EVENTS[:2])
    output = encoding.output([1, 0])
    stock = BartForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    expected = stock_logits(stock, encoding.source, output)
    [tree] = bart.prefill([encoding.source])
    tree.add(output[:-1])
    bart.decode_step([tree])
    torch.testing.assert_close(bart.logits(tree.states), expected, atol=1e-4, rtol=0)
    wrapped = stock_logits(bart.in_transformers, encoding.source, output)
    torch.testing.assert_close(wrapped, expected, atol=1e-4, rtol=0)


def drop_last_token(config, weights):
    config["vocab_size"] -= 1
    weights[SHARED] = weights[SHARED][:-1]
    weights["final_logits_bias"] = weights["final_logits_bias"][:, :-1]


FLAWS = {
    f"it has no {FC1}": lambda _, weights: weights.pop(FC1),
    f"it has no {SHARED}": lambda _, weights: weights.pop(SHARED),
    "it has no decoder_layers": lambda config, _: config.pop("decoder_layers"),
    f"its {FC1} does not fit": lambda _, weights: weights.update({FC1: weights[FC1][1:]}),
    "more tokens than its network": drop_last_token,
}


@pytest.mark.parametrize("cause", FLAWS)
def test_files_that_do_not_fit_together_are_refused_by_name(tiny_model, tmp_path, cause):
    with pytest.raises(InputError, match=f"damaged or incomplete .*{cause}"):
        thenwhat.load(changed_copy(tiny_model, tmp_path, FLAWS[cause]))


def test_answers_do_not_import_transformers(tiny_model):
    program = (
        "import sys, thenwhat\n"
        "model, events = thenwhat.load(sys.argv[1]), ['Al woke', 'Al ate']\n"
        "model.order(events), model.insert(events, 'Al left'), model.infill(events, samples=1)\n"
        "print('transformers' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tiny_model]) == b"False\n"


@pytest.fixture
def int8_anywhere(monkeypatch):
    """Quantize even the tiny model, and on any CPU."""
    monkeypatch.setattr(loading, "_MIN_INT8_WIDTH", 0)
    monkeypatch.setattr(loading, "has_fast_int8", lambda _: True)


def scores(model, batch):
    """For each list of events, the score of each order."""
    ranked = model.rank_many(batch, top=6)
    return [{tuple(scored.order): scored.score for scored in orders} for orders in ranked]


@pytest.mark.parametrize("decoding", ["choices", "pairs"])
def test_int8_scores_are_near_those_of_fp32(tiny_model, int8_anywhere, decoding):
    [int8], [fp32] = (
        scores(thenwhat.load(tiny_model, decoding=decoding, **options), [EVENTS[:3]])
        for options in ({}, {"quantize": False})
    )
    assert int8 != fp32 and int8 == pytest.approx(fp32, abs=0.1)


@pytest.mark.parametrize("decoding", ["choices", "pairs"])
def test_an_int8_answer_depends_on_neither_its_batch_nor_earlier_ones(
    tiny_model, int8_anywhere, decoding
):
    rng = random.Random(0)
    batch = [rng.sample(EVENTS, count) for count in (4, 2, 3, 3, 4)]
    together = scores(thenwhat.load(tiny_model, decoding=decoding), batch)
    for events, expected in zip(batch, together, strict=True):
        [alone] = scores(thenwhat.load(tiny_model, decoding=decoding), [events])
        assert alone == pytest.approx(expected, abs=1e-5)


def test_insertion_infilling_and_evaluation_stay_in_fp32(tiny_model, int8_anywhere):
    int8, fp32 = (thenwhat.load(tiny_model, quantize=quantize) for quantize in (True, False))
    int8.order(EVENTS)
    assert int8.insert(EVENTS[:2], EVENTS[2]) == fp32.insert(EVENTS[:2], EVENTS[2])
    assert int8.infill(EVENTS[:2], samples=1) == fp32.infill(EVENTS[:2], samples=1)
    evaluated = spec_in(tiny_model).load(tiny_model, "pairs", 4)
    assert evaluated.best_orders([EVENTS[:3]], 2) == fp32.rank_many([EVENTS[:3]], top=2)


@pytest.mark.parametrize(
    ("decoding", "min_width", "is_fast"),
    [("exact", 0, True), ("choices", 1024, True), ("choices", 0, False)],
)
def test_other_decodings_narrow_models_and_other_devices_order_in_fp32(
    tiny_model, monkeypatch, decoding, min_width, is_fast
):
    monkeypatch.setattr(loading, "_MIN_INT8_WIDTH", min_width)
    monkeypatch.setattr(loading, "has_fast_int8", lambda _: is_fast)
    default, fp32 = (
        thenwhat.load(tiny_model, decoding=decoding, quantize=quantize).rank(EVENTS[:3])
        for quantize in (True, False)
    )
    assert default == fp32


@pytest.mark.parametrize("bf16", [Bf16Linears, partial(torch.autocast, "cpu", torch.bfloat16)])
def test_an_evaluation_can_score_in_bf16(tiny_model, bf16):
    model = thenwhat.load(tiny_model, decoding="choices")
    [fp32] = scores(model, [EVENTS[:3]])
    with bf16():
        [rounded] = scores(model, [EVENTS[:3]])
    assert rounded != fp32 and rounded == pytest.approx(fp32, abs=0.1)
