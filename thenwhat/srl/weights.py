"""A tagger's folder."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.numpy
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor

from thenwhat.formats import check_format
from thenwhat.rounding import in_floats, rounded

# Format 2 adds ranges.safetensors. A tagger without it computes in floats.
_FORMAT = 2
_ENCODER = "encoder."


class TaggerFiles(NamedTuple):
    settings: dict[str, Any]  # `encoder`, `head` and `tags`
    tokenizer: Tokenizer
    encoder: dict[str, Tensor]
    head: dict[str, Tensor]
    input_ranges: dict[str, Tensor]


def save_tagger(files: TaggerFiles, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    weights = {_ENCODER + name: tensor for name, tensor in files.encoder.items()} | files.head
    stored = rounded({name: one.float().numpy(force=True) for name, one in weights.items()})
    safetensors.numpy.save_file(stored, folder / "weights.safetensors")
    save_file(files.input_ranges, folder / "ranges.safetensors")
    files.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    settings = {**files.settings, "format": _FORMAT}
    (folder / "tagger.json").write_text(json.dumps(settings, indent=1) + "\n")


def load_tagger(folder: Path, device: str = "cpu") -> TaggerFiles:
    path = folder / "tagger.json"
    settings = check_format(json.loads(path.read_text()), _FORMAT, path)
    arrays = in_floats(safetensors.numpy.load_file(folder / "weights.safetensors"))
    weights = {name: torch.as_tensor(array, device=device) for name, array in arrays.items()}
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
