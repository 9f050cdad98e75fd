"""A tagger's folder. Its weights take a byte each, which lets it ship inside the package."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor

from thenwhat.formats import check_format

# Format 2 adds ranges.safetensors. A tagger without it computes in floats.
_FORMAT = 2
_SCALE, _ENCODER = ".scale", "encoder."


class TaggerFiles(NamedTuple):
    settings: dict[str, Any]  # `encoder`, `head` and `tags`
    tokenizer: Tokenizer
    encoder: dict[str, Tensor]
    head: dict[str, Tensor]
    input_ranges: dict[str, Tensor]


def save_tagger(files: TaggerFiles, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    weights = {_ENCODER + name: tensor for name, tensor in files.encoder.items()} | files.head
    save_file(_to_int8(weights), folder / "weights.safetensors")
    save_file(files.input_ranges, folder / "ranges.safetensors")
    files.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    settings = {**files.settings, "format": _FORMAT}
    (folder / "tagger.json").write_text(json.dumps(settings, indent=1) + "\n")


def load_tagger(folder: Path, device: str = "cpu") -> TaggerFiles:
    path = folder / "tagger.json"
    settings = check_format(json.loads(path.read_text()), _FORMAT, path)
    weights = _from_int8(load_file(folder / "weights.safetensors", device))
    return TaggerFiles(
        settings,
        Tokenizer.from_file(str(folder / "tokenizer.json")),
        {
            name.removeprefix(_ENCODER): w
            for name, w in weights.items()
            if name.startswith(_ENCODER)
        },
        {name: w for name, w in weights.items() if not name.startswith(_ENCODER)},
        load_file(folder / "ranges.safetensors", device) if settings["format"] > 1 else {},
    )


def _to_int8(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Round each matrix, with one scale a row. Vectors stay as they are."""
    stored = {}
    for name, tensor in weights.items():
        if tensor.ndim == 2:
            scale = tensor.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
            stored[name + _SCALE] = scale
            tensor = (tensor / scale).round().to(torch.int8)
        stored[name] = tensor.contiguous()
    return stored


def _from_int8(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor * stored[name + _SCALE] if tensor.dtype == torch.int8 else tensor
        for name, tensor in stored.items()
        if not name.endswith(_SCALE)
    }
