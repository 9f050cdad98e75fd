import json
import random

import numpy as np
import pytest
import torch
from transformers import BertConfig, BertModel

from tests.helpers import ROOT, SAMPLE
from thenwhat.sentences import split_sentences
from thenwhat.srl import BACKENDS, load_labeller
from thenwhat.srl.propbank import read_propbank
from thenwhat.srl.tagger.encoder import Encoder, Encoding, Int8Linear, linear_factory
from thenwhat.srl.tagger.head import Head, PackedHead, Verbs
from thenwhat.srl.tagger.model import Tagger, load_tagger, save_tagger
from thenwhat.srl.tagger.objective import TaggerConfig, TaggerObjective, prune_feed_forward
from thenwhat.text import words_of

ENCODINGS = [
    Encoding([5, 6, 7], [1]),
    Encoding([8, 9, 5], [0, 2]),
    Encoding([7, 7, 6, 5, 9], [1, 2, 4]),
]


def tiny_bert():
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 24}
    config = BertConfig(vocab_size=10, num_hidden_layers=2, initializer_range=0.3, **sizes)
    return BertModel(config).eval().requires_grad_(False)


def states(model):
    return torch.cat([model(torch.tensor([ids]))[0][0, starts] for ids, starts in ENCODINGS])


@pytest.fixture(scope="module")
def sentences():
    text = (SAMPLE / "the-ferry.txt").read_text()
    return [words_of(text, sentence)[1] for sentence in split_sentences(text)][:40]


def test_the_unpadded_encoder_equals_that_of_transformers():
    model = tiny_bert()
    ours = Encoder(model.config.to_dict(), model.state_dict(), linear_factory({}))
    torch.testing.assert_close(ours(ENCODINGS), states(model))


def test_the_packed_head_equals_the_one_that_trains():
    torch.manual_seed(0)
    head = Head(hidden=6, tag_count=5, width=8, layers=2).requires_grad_(False)
    lengths, padded = torch.tensor([3, 40, 1, 7]), torch.randn(4, 40, 6)
    sentences, places = torch.tensor([0, 0, 1, 1, 2, 3]), torch.tensor([0, 2, 1, 38, 0, 4])
    is_word = torch.arange(40) < lengths[:, None]
    starts = lengths.cumsum(0) - lengths
    verbs = Verbs(*np.array([starts[sentences], lengths[sentences], places]))
    packed = PackedHead(2, head.state_dict(), linear_factory({})).roles(padded[is_word], verbs)
    expected = head.roles(padded, lengths, sentences, places)
    torch.testing.assert_close(packed[is_word[sentences]], expected[is_word[sentences]])


def test_pruning_drops_the_units_that_never_vary():
    model = tiny_bert()
    for layer in model.encoder.layer:
        layer.intermediate.dense.weight[::2] = 0
        layer.intermediate.dense.bias[::2] = 1
    before = states(model)
    prune_feed_forward(model, 12, ENCODINGS)
    assert model.encoder.layer[1].output.dense.weight.shape == (16, 12)
    torch.testing.assert_close(states(model), before)


def test_integers_are_near_floats_and_the_same_without_the_kernel():
    torch.manual_seed(0)
    inputs = torch.randn(50, 64) * torch.rand(64) * 5 + 3 * torch.randn(64)
    weight, bias = torch.randn(32, 64), torch.randn(32)
    layer = Int8Linear(weight, bias, torch.stack(inputs.aminmax(dim=0)))
    exact, rounded = inputs @ weight.T + bias, layer(inputs)
    assert (rounded - exact).norm() < 0.03 * exact.norm()
    layer._packed = None
    torch.testing.assert_close(layer(inputs), rounded, atol=1e-3, rtol=0)


def test_a_sentence_does_not_depend_on_its_neighbours(sentences):
    tagger, rng = load_labeller(), random.Random(0)
    alone = [tagger.frames([words])[0] for words in sentences]
    for size in (7, len(sentences)):
        chosen = rng.sample(range(len(sentences)), size)
        assert tagger.frames([sentences[i] for i in chosen]) == [alone[i] for i in chosen]


def test_the_verbs_alone_are_those_of_the_frames(sentences):
    tagger = load_labeller()
    expected = [[frame.verb for frame in frames] for frames in tagger.frames(sentences)]
    assert tagger.verbs(sentences) == expected


def test_a_tagger_of_format_1_computes_in_floats(sentences, tmp_path):
    files = load_tagger(BACKENDS["tagger"].folder)
    save_tagger(files, tmp_path)
    (tmp_path / "ranges.safetensors").unlink()
    (tmp_path / "tagger.json").write_text(json.dumps(files.settings | {"format": 1}))
    floats, integers = Tagger(tmp_path).frames(sentences), load_labeller().frames(sentences)
    assert sum(a == b for a, b in zip(floats, integers, strict=True)) > 0.8 * len(sentences)


def test_training_can_start_from_a_taggers_encoder():
    folder, gold = BACKENDS["tagger"].folder, read_propbank(ROOT / "tests/thenwhat/srl/tiny.conll")
    encoder = TaggerObjective(gold, TaggerConfig(str(folder))).model.encoder
    torch.testing.assert_close(dict(encoder.state_dict()), load_tagger(folder).encoder)
