"""Load a TemporalBART's folder without transformers, and quantize it to int8."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor

from thenwhat.models.temporalbart.network import POSITION_OFFSET, Bart
from thenwhat.models.temporalbart.scoring import LoadedBart
from thenwhat.models.temporalbart.tokenization import EVENT_TAG, TemporalBartTokenizer
from thenwhat.nn.int8 import AsymmetricInt8Linear, SmoothedInt8Linear, has_fast_int8
from thenwhat.nn.load_errors import damaged, loading_model
from thenwhat.nn.serialization import CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE
from thenwhat.types import Event

_SIZE_KEYS = ("d_model", "encoder_ffn_dim", "decoder_ffn_dim", "vocab_size")
_MIN_INT8_WIDTH = 1024  # BART-large's, which is where int8's accuracy was measured
# A network's wide features are much the same on any text.
_CALIBRATION_EVENTS = [
    Event("paid", "She paid for the tickets"),
    Event("drove", "On Monday, Omar drove to the station"),
    Event("left", "The train left"),
]


def load_bart(folder: Path, indexed: bool) -> LoadedBart:
    """Load onto torch's default device. On a CPU, fp32 weights stay mapped from their file."""
    with loading_model(folder, CONFIG_FILE, WEIGHTS_FILE, TOKENIZER_FILE):
        config = json.loads((folder / CONFIG_FILE).read_bytes())
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        if tokenizer.token_to_id(EVENT_TAG) is None:
            raise damaged(folder, "its tokenizer has no event tags")
        device = torch.get_default_device()
        with torch.device("cpu"):
            stored = load_file(folder / WEIGHTS_FILE)
        weights = {name: tensor.to(device, torch.float32) for name, tensor in stored.items()}
        try:
            _check_sizes(folder, config, weights, tokenizer)
            bart = Bart(config, weights)
        except KeyError as error:
            raise damaged(folder, f"it has no {error.args[0]}") from error
        max_length = config["max_position_embeddings"]
        authors_format = config.get("authors_spelling", False)
        return LoadedBart(
            bart, TemporalBartTokenizer(tokenizer, indexed, max_length, authors_format)
        )


def gains_from_int8(bart: Bart) -> bool:
    return bart.config["d_model"] >= _MIN_INT8_WIDTH and has_fast_int8(bart.device)


@torch.inference_mode()
def quantized(model: LoadedBart) -> LoadedBart:
    """The model with int8 layers, calibrated on fixed events so that no answer depends on another.

    It takes a fraction of a second, so nothing is stored.
    """
    bart = Bart(model.bart.config, model.bart.weights, SmoothedInt8Linear, AsymmetricInt8Linear)
    encoding = model.tokenizer.encode(_CALIBRATION_EVENTS)
    [tree] = bart.prefill([encoding.source])
    tree.add(encoding.output([1, 0, 2]))
    bart.decode_step([tree])
    return LoadedBart(bart, model.tokenizer)


def _check_sizes(
    folder: Path, config: Mapping[str, Any], weights: Mapping[str, Tensor], tokenizer: Tokenizer
) -> None:
    positions = config["max_position_embeddings"] + POSITION_OFFSET
    sizes = {1, positions, *(config[key] for key in _SIZE_KEYS)}
    for name, tensor in weights.items():
        if not sizes.issuperset(tensor.shape):
            raise damaged(folder, f"its {name} does not fit its {CONFIG_FILE}")
    if tokenizer.get_vocab_size() > config["vocab_size"]:
        raise damaged(folder, "its tokenizer has more tokens than its network")
