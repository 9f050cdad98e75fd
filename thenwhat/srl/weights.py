"""Weights stored at one byte each, which is what lets the tagger ship inside the package."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

_SCALE = ".scale"


def save_int8(weights: dict[str, torch.Tensor], path: Path) -> None:
    """Round each matrix to int8 with one scale a row. Vectors stay as they are."""
    stored = {}
    for name, tensor in weights.items():
        if tensor.ndim == 2:
            scale = tensor.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
            stored[name + _SCALE] = scale
            tensor = (tensor / scale).round().to(torch.int8)
        stored[name] = tensor.contiguous()
    save_file(stored, path)


def load_int8(path: Path) -> dict[str, torch.Tensor]:
    """Back to fp32: int8 arithmetic would make a sentence's tags depend on its batch."""
    stored = load_file(path)
    return {
        name: tensor * stored[name + _SCALE] if tensor.dtype == torch.int8 else tensor
        for name, tensor in stored.items()
        if not name.endswith(_SCALE)
    }
