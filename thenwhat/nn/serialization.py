"""The folder of a baseline or a ranker: its network's settings, its weights and its tokenizer."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, TypeVar

import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor, nn

from thenwhat.errors import check_format
from thenwhat.nn.load_errors import damaged, reading_only

Settings = dict[str, Any]
_Network = TypeVar("_Network", bound=nn.Module)
_Spelling = TypeVar("_Spelling")

_FORMAT = 1
_CONFIG, _WEIGHTS, _TOKENIZER = "config.json", "model.safetensors", "tokenizer.json"


class _Tokens(Protocol):
    tokenizer: Tokenizer
    room: int


def network_around(
    weights: dict[str, Tensor], build: Callable[[Settings], _Network], settings: Settings
) -> _Network:
    """It holds these very tensors, so it runs wherever they are."""
    with torch.device("meta"):
        network = build(settings)
    network.load_state_dict(weights, assign=True)
    return network.eval()


def save_network(
    folder: Path, weights: dict[str, Tensor], settings: Settings, pieces: _Tokens
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    config = {"format": _FORMAT, "room": pieces.room, "network": settings}
    (folder / _CONFIG).write_text(json.dumps(config, indent=2, sort_keys=True) + "\n")
    save_file({name: one.detach().contiguous() for name, one in weights.items()}, folder / _WEIGHTS)
    pieces.tokenizer.save(str(folder / _TOKENIZER))


def load_network(
    folder: Path,
    build: Callable[[Settings], _Network],
    spelling: Callable[[Tokenizer, int], _Spelling],
) -> tuple[_Network, _Spelling]:
    """On the default device, in fp32."""
    with reading_only(folder), torch.device("cpu"):
        config = check_format(
            json.loads((folder / _CONFIG).read_bytes()), _FORMAT, folder / _CONFIG
        )
        tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
        pieces = spelling(tokenizer, int(config["room"]))
        if tokenizer.get_vocab_size() > config["network"]["vocab_size"]:
            raise damaged(folder, "its tokenizer is another model's")
        weights = {name: one.float() for name, one in load_file(folder / _WEIGHTS).items()}
        if not all(one.isfinite().all() for one in weights.values()):
            raise damaged(folder, "some weights are not numbers")
        network = network_around(weights, build, config["network"])
    device = torch.get_default_device()
    network.load_state_dict({name: one.to(device) for name, one in weights.items()}, assign=True)
    return network, pieces
