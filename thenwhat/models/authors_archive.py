"""What is in a checkpoint of TemporalBART's authors: an AllenNLP archive around a BART."""

import json
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from thenwhat.errors import InputError
from thenwhat.models.event_tokens import ARGUMENTS_TAG, EVENT_TAG, INDEXED_TAGS
from thenwhat.srl.allennlp.members import read_members
from thenwhat.srl.allennlp.network import unpickle_weights

_CONFIG = "config.json"
_WEIGHTS = ("weights.th", "best.th")  # the second is from AllenNLP's training folder
_TYPE = "event_lm_transformer_seq2seq"
_PREFIX = "_seq2seq_generator._base_model."
# Their reader has other ways to spell events. Each setting's default, and its released value.
_SPELLING = {
    "source_format": ("ARGS", "ARGS"),
    "target_format": ("V_ARGS", "V_ARGS"),
    "source_prefix": ("", "<s>"),
    "target_prefix": ("", "<s>"),
    "target_suffix": ("", ""),
    "lowercase": (False, False),
}


class AuthorsArchive(NamedTuple):
    added_tokens: list[str]  # in the order of their ids, which follow BART's own
    indexed: bool
    weights: dict[str, Tensor]  # by transformers' names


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
    own = {name.removeprefix(_PREFIX): tensor for name, tensor in weights.items()}
    return AuthorsArchive(added, indexed, own)


def _tags(content: bytes) -> tuple[list[str], bool]:
    try:
        config = json.loads(content)
        if (kind := config["model"]["type"]) != _TYPE:
            raise InputError(f"its model is of the type {kind}, not {_TYPE}")
        reader = config["dataset_reader"]
        added = [*map(str, config["model"]["tokenizer_kwargs"]["additional_special_tokens"])]
        for key, (default, released) in _SPELLING.items():
            if (value := reader.get(key, default)) != released:
                raise InputError(f"its {key} is {value!r}, where their models have {released!r}")
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"its {_CONFIG} has no {error.args[0]}") from None
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"its {_CONFIG} is not AllenNLP's JSON") from None
    indexed = bool(reader.get("do_pointer_tags"))
    for tag in [ARGUMENTS_TAG, EVENT_TAG, *INDEXED_TAGS * indexed]:
        if added.count(tag) != 1:
            raise InputError(f"its added tokens do not have {tag} exactly once")
    return added, indexed
