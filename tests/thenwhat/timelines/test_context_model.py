import json

import pytest
import torch

from thenwhat.errors import InputError
from thenwhat.sentences import split_sentences
from thenwhat.srl import BACKENDS, load_labeller
from thenwhat.srl.extraction import extract_events
from thenwhat.srl.tagger.model import Tagger, load_tagger, save_tagger
from thenwhat.timelines.context.model import BUNDLED, load_context_model, locate, save_context_model
from thenwhat.timelines.context.network import PairNetwork

TEXT = "The cellar flooded. A pipe had burst while we slept. We called a plumber."


def probabilities(model, text, pairs):
    sentences = split_sentences(text)
    [events] = extract_events(load_labeller(), [(text, sentences)])
    return model.probabilities(text, sentences, events, pairs)


@pytest.fixture
def folder(tmp_path):
    torch.manual_seed(0)
    save_context_model(PairNetwork(384, 8).state_dict(), load_labeller(), tmp_path / "model")
    return tmp_path / "model"


def test_a_pair_and_its_reverse_sum_to_one(folder):
    model = load_context_model(folder)
    forward, backward, same = probabilities(model, TEXT, [(0, 2), (2, 0), (1, 1)])
    assert forward != 0.5 and forward + backward == pytest.approx(1) and same == 0.5
    assert probabilities(model, TEXT, []) == []


def test_a_probability_depends_only_on_the_sentences_of_its_pair(folder):
    model = load_context_model(folder)
    together = probabilities(model, TEXT, [(0, 3), (1, 2), (0, 1)])
    alone = probabilities(model, TEXT.removesuffix(" We called a plumber."), [(1, 2), (0, 1)])
    assert together[1:] == pytest.approx(alone, abs=1e-4)


def test_a_sentence_longer_than_the_encoder_has_a_state_for_each_word():
    words = ["we", "rowed", "on", ","] * 100
    long, short = load_labeller().word_states([words, words[:4]])
    assert (len(long), len(short)) == (400, 4)


def test_an_offset_is_located_in_its_word():
    text = "It rained. We didn't go."
    words, positions = locate(text, split_sentences(text), [3, text.index("o.")])
    assert [words[sentence][word] for sentence, word in positions] == ["rained", "go"]


def test_another_encoder_is_refused(folder, tmp_path):
    files = load_tagger(BACKENDS["tagger"].folder)
    files.encoder["embeddings.LayerNorm.weight"].neg_()
    save_tagger(files, tmp_path / "tagger")
    save_context_model(PairNetwork(384, 8).state_dict(), Tagger(tmp_path / "tagger"), folder)
    with pytest.raises(InputError, match="another tagger's encoder"):
        load_context_model(folder)


def test_a_newer_format_is_refused(folder):
    (folder / "config.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="upgrade thenwhat"):
        load_context_model(folder)


def test_truncated_weights_are_called_damaged(folder):
    (folder / "model.safetensors").write_bytes(b"\0" * 20)
    with pytest.raises(InputError, match="damaged"):
        load_context_model(folder)


def test_the_bundled_model_fits_the_bundled_tagger_and_reads_a_flashback():
    model = load_context_model()
    [flashback] = probabilities(model, "Rosa was late because she had missed the bus.", [(0, 1)])
    [in_order] = probabilities(model, "Rosa opened the door. She sat down.", [(0, 1)])
    assert flashback < 0.5 < in_order


def test_the_bundled_model_is_small_and_states_its_licence():
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) < 25e6
    assert "CC BY-SA 4.0" in (BUNDLED / "README.md").read_text()
