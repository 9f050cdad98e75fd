import io
import json
import os
import tarfile

import pytest
import torch
from transformers import BartConfig, BartForConditionalGeneration

import thenwhat
from tests.helpers import bart_objective, stock_logits, toy_examples
from thenwhat.errors import InputError
from thenwhat.models import spec_in
from thenwhat.models.temporalbart.convert import convert
from thenwhat.models.temporalbart.loading import load_bart

PREFIX = "_seq2seq_generator._base_model."
OWN_TOKENS = 261  # of the tiny BART
PLAIN = ["<ARGS>", "<EVENT>"]
INDEXED = [*PLAIN, *(f"<EVENT{index}>" for index in range(30))]


def their_model(tags):
    """A BART with two heads, and the config and weights that its archive would hold."""
    sizes = {"encoder_layers": 2, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 16}
    heads = {"encoder_attention_heads": 2, "decoder_attention_heads": 2}
    shape = BartConfig(vocab_size=OWN_TOKENS + len(tags), d_model=128, **sizes, **heads)
    shape.init_std = 0.2
    torch.manual_seed(0)
    bart = BartForConditionalGeneration(shape).eval()
    bart.final_logits_bias.normal_()
    reader = {"source_prefix": "<s>", "target_prefix": "<s>"}
    config = {
        "dataset_reader": reader | ({"do_pointer_tags": True} if tags == INDEXED else {}),
        "model": {
            "type": "event_lm_transformer_seq2seq",
            "tokenizer_kwargs": {"additional_special_tokens": [*tags]},
        },
    }
    # transformers 3 had no layer for the output: it multiplied by the embeddings.
    weights = {name: item for name, item in bart.state_dict().items() if name != "lm_head.weight"}
    return bart, config, weights


def pack(path, config, weights):
    saved = io.BytesIO()
    torch.save({PREFIX + name: tensor for name, tensor in weights.items()}, saved)
    members = {"config.json": json.dumps(config).encode(), "weights.th": saved.getvalue()}
    with tarfile.open(path, "w:gz", compresslevel=0) as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


@pytest.mark.parametrize(
    ("tags", "name"), [(PLAIN, "temporalbart"), (INDEXED, "temporalbart-indexed")]
)
def test_an_imported_model_gives_the_same_probabilities(tiny_bart, tmp_path, tags, name):
    theirs, config, weights = their_model(tags)
    folder = tmp_path / "new" / "model"
    convert(pack(tmp_path / "model.tar.gz", config, weights), folder, tiny_bart)
    assert spec_in(folder).name == name

    ours, tokens = load_bart(folder, tags == INDEXED)
    assert ours.config["authors_spelling"]
    assert (tokens.arguments_id, tokens.tag(None)) == (OWN_TOKENS, OWN_TOKENS + 1)
    assert tokens.tag(3) == OWN_TOKENS + (5 if tags == INDEXED else 1)
    events = [thenwhat.Event("ate", "Al ate"), thenwhat.Event("woke", "Al woke")]
    encoding = tokens.encode(events)
    # <s> twice, and a tag with no space after it: a token for each letter of "Al ate".
    assert (encoding.source[:3], encoding.prefix) == ([0, 0, tokens.tag(0)], [2, 0, 0])
    assert encoding.source[3 + len("Al ate")] == tokens.tag(1)
    expected, results = (
        stock_logits(bart, encoding.source, [*encoding.output([1, 0])]).log_softmax(dim=-1)
        for bart in (theirs, ours.in_transformers)
    )
    torch.testing.assert_close(results[:, : expected.shape[1]], expected)
    assert sorted(thenwhat.load(folder).order(events).order) == [0, 1]


def test_an_imported_model_is_fine_tuned_in_its_own_format_and_can_learn_indexed_tags(
    tiny_bart, tmp_path
):
    convert(pack(tmp_path / "tar", *their_model(PLAIN)[1:]), tmp_path / "model", tiny_bart)
    objective = bart_objective(tmp_path / "model")
    example = toy_examples()[0]
    assert objective.encode(example).source[:2] == [0, 0]
    batch = objective.collate([example])
    assert objective.model(**batch.inputs) / batch.weight < 50


class Command:
    def __reduce__(self):
        return os.getcwd, ()


def added_tokens(config):
    return config["model"]["tokenizer_kwargs"]["additional_special_tokens"]


FLAWS = {
    "type srl_bert": lambda config, _: config["model"].update(type="srl_bert"),
    "has no dataset_reader": lambda config, _: config.pop("dataset_reader"),
    "lowercase is True": lambda config, _: config["dataset_reader"].update(lowercase=True),
    "<EVENT0> exactly": lambda config, _: config["dataset_reader"].update(do_pointer_tags=True),
    "263 tokens, not the 261 of": lambda config, _: added_tokens(config).append("<NEGATIVE>"),
    "lack final_logits_bias": lambda _, weights: weights.pop("final_logits_bias"),
    "lack the matrix model.shared": lambda _, weights: weights.pop("model.shared.weight"),
    "extra does not fit": lambda _, weights: weights.update(extra=torch.zeros(1)),
    "lm_head.weight differs": lambda _, weights: weights.update(
        {"lm_head.weight": weights["model.shared.weight"] + 1}
    ),
    "not finite": lambda _, weights: weights["final_logits_bias"].fill_(torch.nan),
    "other than tensors": lambda _, weights: weights.update(extra=Command()),
}


@pytest.mark.parametrize("cause", FLAWS)
def test_what_does_not_fit_is_refused_and_leaves_nothing(tiny_bart, tmp_path, cause):
    _, config, weights = their_model(PLAIN)
    FLAWS[cause](config, weights)
    archive = pack(tmp_path / "model.tar.gz", config, weights)
    with pytest.raises(InputError, match=cause):
        convert(archive, tmp_path / "model", tiny_bart)
    assert [*tmp_path.iterdir()] == [archive]


def test_a_folder_that_exists_and_a_missing_tokenizer_are_refused(tiny_bart, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="already exists"):
        convert(tmp_path / "model.tar.gz", tmp_path, tiny_bart)
    with pytest.raises(InputError, match="The tokenizer"):
        convert(tmp_path / "model.tar.gz", tmp_path / "model", tmp_path / "nowhere")
