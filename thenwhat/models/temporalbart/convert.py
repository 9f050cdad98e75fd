"""Convert a checkpoint of TemporalBART's authors, an AllenNLP archive, to a model folder."""

import json
import os
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AutoTokenizer, BartConfig, BartForConditionalGeneration

from thenwhat.errors import InputError
from thenwhat.models import write_card
from thenwhat.models.files import check_free, new_folder
from thenwhat.models.temporalbart import INDEXED, PLAIN
from thenwhat.models.temporalbart.generate import generation_config
from thenwhat.models.temporalbart.network import EMBEDDING_NAMES, POSITION_OFFSET, Bart
from thenwhat.models.temporalbart.tokenization import (
    ARGUMENTS_TAG,
    EVENT_TAG,
    INDEXED_TAGS,
    MASKED_LOGIT,
    TemporalBartTokenizer,
    add_tags,
)
from thenwhat.srl.allennlp.archive import archive_errors, read_members
from thenwhat.srl.allennlp.network import unpickle_weights

_CONFIG = "config.json"
_WEIGHTS = ("weights.th", "best.th")  # the second is from AllenNLP's training folder
_TYPE = "event_lm_transformer_seq2seq"
_PREFIX = "_seq2seq_generator._base_model."
# Their reader has other formats for events. Each setting's default, and its released value.
_READER_SETTINGS = {
    "source_format": ("ARGS", "ARGS"),
    "target_format": ("V_ARGS", "V_ARGS"),
    "source_prefix": ("", "<s>"),
    "target_prefix": ("", "<s>"),
    "target_suffix": ("", ""),
    "lowercase": (False, False),
}
_Weights = dict[str, torch.Tensor]
_EMBEDDINGS, _TIED = EMBEDDING_NAMES[0], EMBEDDING_NAMES[1:]
_BIAS = "final_logits_bias"
_HEAD_WIDTH = 64  # no shape tells the number of heads, but every released BART has this


class AuthorsArchive(NamedTuple):
    added_tokens: list[str]  # in the order of their ids, which follow BART's own
    indexed: bool
    weights: dict[str, Tensor]  # by transformers' names


def convert(archive: Path, folder: Path, tokenizer: Path | str) -> None:
    """Write `folder`. The archive has no vocabulary: `tokenizer` is a BART's folder or hub id."""
    check_free(folder)
    hf_tokenizer = _bart_tokenizer(tokenizer)
    with archive_errors(archive):
        added, indexed, weights = read_authors_archive(archive)
        config = _config(weights)
        _check(weights, config)
        base_size, rows = len(hf_tokenizer), config.vocab_size
        # Every model here has the indexed tags, though a plain one never reads or writes them.
        tags = [*added, *(tag for tag in INDEXED_TAGS if tag not in added)]
        add_tags(hf_tokenizer, tags)
        if rows != base_size + len(added) or len(hf_tokenizer) != base_size + len(tags):
            raise InputError(
                f"it has {rows:,} tokens, not the {base_size:,} of {tokenizer} "
                f"and {len(added)} new ones"
            )
    bart = _bart(weights, config, spare_tokens=len(hf_tokenizer) - rows)
    backend = deepcopy(hf_tokenizer.backend_tokenizer)
    event_tokenizer = TemporalBartTokenizer(backend, indexed, config.max_position_embeddings)
    bart.generation_config = generation_config(event_tokenizer, hf_tokenizer.pad_token_id)
    with new_folder(folder) as draft:
        bart.save_pretrained(draft)
        hf_tokenizer.save_pretrained(draft)
        write_card(draft, (INDEXED if indexed else PLAIN).name)


def read_authors_archive(path: Path) -> AuthorsArchive:
    members = read_members(path, [_CONFIG, *_WEIGHTS])
    if _CONFIG not in members:
        raise InputError(f"it has no {_CONFIG}")
    added, indexed = _tags(members[_CONFIG])
    if (name := next(filter(members.__contains__, _WEIGHTS), None)) is None:
        raise InputError(f"it has no {_WEIGHTS[0]}")
    weights = unpickle_weights(members[name])
    if other := next((name for name in weights if not name.startswith(_PREFIX)), None):
        raise InputError(f"its weights have {other}, which is no part of their BART")
    weights = {name.removeprefix(_PREFIX): tensor for name, tensor in weights.items()}
    return AuthorsArchive(added, indexed, weights)


def _tags(content: bytes) -> tuple[list[str], bool]:
    try:
        config = json.loads(content)
        if (kind := config["model"]["type"]) != _TYPE:
            raise InputError(f"its model is of the type {kind}, not {_TYPE}")
        reader = config["dataset_reader"]
        added = [str(t) for t in config["model"]["tokenizer_kwargs"]["additional_special_tokens"]]
        for key, (default, released) in _READER_SETTINGS.items():
            if (value := reader.get(key, default)) != released:
                raise InputError(f"its {key} is {value!r}, where their models have {released!r}")
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"its {_CONFIG} has no {error.args[0]}") from None
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"its {_CONFIG} is not AllenNLP's JSON") from None
    indexed = bool(reader.get("do_pointer_tags"))
    for tag in [ARGUMENTS_TAG, EVENT_TAG, *(INDEXED_TAGS if indexed else ())]:
        if added.count(tag) != 1:
            raise InputError(f"its added tokens do not have {tag} exactly once")
    return added, indexed


def _bart_tokenizer(name: Path | str) -> Any:
    try:
        tokenizer = AutoTokenizer.from_pretrained(os.path.expanduser(name))
    except (OSError, ValueError) as error:
        raise InputError(
            f"The tokenizer {name} is neither a BART's folder nor available from the model hub."
        ) from error
    if tokenizer.convert_tokens_to_ids(["<s>", "<pad>", "</s>"]) != [0, 1, 2]:
        raise InputError(f"The tokenizer {name} is not BART's.")
    return tokenizer


def _config(weights: _Weights) -> BartConfig:
    def shape(name: str) -> torch.Size:
        if name not in weights or weights[name].dim() != 2 or not weights[name].numel():
            raise InputError(f"its weights lack the matrix {name}")
        return weights[name].shape

    tokens, width = shape(_EMBEDDINGS)
    positions, _ = shape("model.encoder.embed_positions.weight")
    if width % (heads := max(1, width // _HEAD_WIDTH)):
        raise InputError(f"its width, {width}, is not that of a BART")
    sizes: dict[str, Any] = {"max_position_embeddings": positions - POSITION_OFFSET}
    for side in ("encoder", "decoder"):
        layers = f"model.{side}.layers."
        firsts = [name for name in weights if name.startswith(layers) and "fc1.weight" in name]
        sizes[f"{side}_layers"] = len(firsts)
        sizes[f"{side}_ffn_dim"] = shape(f"{layers}0.fc1.weight")[0]
        sizes[f"{side}_attention_heads"] = heads
    config = BartConfig(vocab_size=tokens, d_model=width, **sizes)
    config.update({"authors_spelling": True})  # they doubled <s>, and put no space after a tag
    return config


def _check(weights: _Weights, config: BartConfig) -> None:
    with torch.device("meta"):
        expected = BartForConditionalGeneration(config).state_dict()
    for name in sorted((expected.keys() - _TIED) | weights.keys()):
        if name not in weights:
            raise InputError(f"its weights lack {name}")
        if name not in expected or weights[name].shape != expected[name].shape:
            raise InputError(f"its {name} does not fit the BART that its other weights make")
        if not weights[name].isfinite().all():
            raise InputError(f"its {name} holds numbers that are not finite")
        if name in _TIED and not torch.equal(weights[name], weights[_EMBEDDINGS]):
            raise InputError(f"its {name} differs from its {_EMBEDDINGS}")


def _bart(weights: _Weights, config: BartConfig, spare_tokens: int) -> Any:
    state = {name: tensor.float() for name, tensor in weights.items() if name not in _TIED}
    state[_EMBEDDINGS] = torch.nn.functional.pad(state[_EMBEDDINGS], (0, 0, 0, spare_tokens))
    state[_BIAS] = torch.nn.functional.pad(state[_BIAS], (0, spare_tokens), value=MASKED_LOGIT)
    config.vocab_size += spare_tokens
    return Bart(config.to_dict(), state).in_transformers
