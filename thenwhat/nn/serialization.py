"""Save and load a network's folder: its config, its weights and its tokenizer.

Only the functions that take or give torch modules import torch.
"""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from tokenizers import Tokenizer

from thenwhat.errors import check_format
from thenwhat.nn.load_errors import damaged, parsing_files
from thenwhat.nn.quantization import dequantize, quantize_int8

if TYPE_CHECKING:
    from torch import Tensor, nn

NetworkConfig = dict[str, Any]
CONFIG_FILE, WEIGHTS_FILE, TOKENIZER_FILE = "config.json", "model.safetensors", "tokenizer.json"

_Network = TypeVar("_Network", bound="nn.Module")
_Tokenizer = TypeVar("_Tokenizer")
_FORMAT = 1


class _ModelTokenizer(Protocol):
    backend: Tokenizer
    max_length: int


def save_config(
    folder: Path, config: Mapping[str, Any], tokenizer: _ModelTokenizer, pretty: bool = True
) -> None:
    """Write all of the folder but the weights."""
    folder.mkdir(parents=True, exist_ok=True)
    stored = {"format": _FORMAT, "room": tokenizer.max_length, "network": config}
    (folder / CONFIG_FILE).write_text(json.dumps(stored, indent=2, sort_keys=True) + "\n")
    tokenizer.backend.save(str(folder / TOKENIZER_FILE), pretty=pretty)


def load_config(
    folder: Path, tokenizer_class: Callable[[Tokenizer, int], _Tokenizer]
) -> tuple[NetworkConfig, _Tokenizer]:
    """Read what `save_config` wrote."""
    with parsing_files(folder):
        path = folder / CONFIG_FILE
        stored = check_format(json.loads(path.read_bytes()), _FORMAT, path)
        backend = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        if backend.get_vocab_size() > stored["network"]["vocab_size"]:
            raise damaged(folder, "its tokenizer is another model's")
        return stored["network"], tokenizer_class(backend, int(stored["room"]))


def save_int8_weights(folder: Path, weights: Mapping[str, NDArray[Any]]) -> None:
    safetensors.numpy.save_file(quantize_int8(weights), folder / WEIGHTS_FILE)


def load_int8_weights(folder: Path) -> dict[str, NDArray[Any]]:
    """Read what `save_int8_weights` wrote, as fp32 arrays."""
    with parsing_files(folder):
        quantized = safetensors.numpy.load_file(folder / WEIGHTS_FILE)
        if not all(np.isfinite(w).all() for w in quantized.values() if w.dtype != np.int8):
            raise damaged(folder, "some weights are not numbers")
        return dequantize(quantized)


def save_network(
    folder: Path, weights: dict[str, "Tensor"], config: NetworkConfig, tokenizer: _ModelTokenizer
) -> None:
    from safetensors.torch import save_file

    save_config(folder, config, tokenizer)
    tensors = {name: tensor.detach().contiguous() for name, tensor in weights.items()}
    save_file(tensors, folder / WEIGHTS_FILE)


def load_network(
    folder: Path,
    build: Callable[[NetworkConfig], _Network],
    tokenizer_class: Callable[[Tokenizer, int], _Tokenizer],
) -> tuple[_Network, _Tokenizer]:
    """Load a network in fp32, on the default device."""
    import torch
    from safetensors.torch import load_file

    config, tokenizer = load_config(folder, tokenizer_class)
    with parsing_files(folder), torch.device("cpu"):
        weights = {name: w.float() for name, w in load_file(folder / WEIGHTS_FILE).items()}
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise damaged(folder, "some weights are not numbers")
        network = network_from_weights(weights, build, config)
    device = torch.get_default_device()
    network.load_state_dict({name: w.to(device) for name, w in weights.items()}, assign=True)
    return network, tokenizer


def network_from_weights(
    weights: dict[str, "Tensor"], build: Callable[[NetworkConfig], _Network], config: NetworkConfig
) -> _Network:
    """Build a network for inference around these tensors, with no copy, on their device."""
    import torch

    with torch.device("meta"):
        network = build(config)
    network.load_state_dict(weights, assign=True)
    return network.eval()
