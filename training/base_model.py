"""Find the pretrained BART to start from, in a folder or on the model hub."""

import json
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import hf_hub_download, snapshot_download

from storage.identity import folder_digest
from thenwhat.errors import InputError

_SMALL_FILES = ["config.json", "tokenizer*.json", "vocab.json", "merges.txt"]
_TOKENIZERS = ("tokenizer.json", "vocab.json")
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")


class BaseModel(NamedTuple):
    name: str  # on the hub, or a folder's last part
    revision: str
    folder: Path
    on_hub: bool

    def fetch(self) -> Path:
        """The folder, with its weights downloaded if need be."""
        if self.on_hub and not self._has(_TOKENIZERS):
            snapshot_download(self.name, revision=self.revision, allow_patterns=_SMALL_FILES)
        for weights in _WEIGHTS:
            if self.on_hub and not self._has(_WEIGHTS):
                snapshot_download(self.name, revision=self.revision, allow_patterns=weights)
        if not (self._has(_TOKENIZERS) and self._has(_WEIGHTS)):
            raise InputError(f"The model {self.name} lacks its weights or its tokenizer.")
        return self.folder

    def _has(self, any_of: tuple[str, ...]) -> bool:
        return any((self.folder / name).exists() for name in any_of)


def locate(name: str) -> BaseModel:
    """Pin a model's revision, without downloading weights. A cached model needs no network."""
    folder = Path(name).expanduser()
    if (folder / "config.json").is_file():
        base = BaseModel(folder.resolve().name, folder_digest(folder), folder.resolve(), False)
    else:
        snapshot = _hub_config(name).parent
        base = BaseModel(name, snapshot.name, snapshot, True)
    try:
        kind = json.loads((base.folder / "config.json").read_bytes())["model_type"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"train.base is {name}, whose config.json names no model type.") from None
    if kind != "bart":
        raise InputError(f"train.base must be a BART model, and {name} is {kind}.")
    return base


def _hub_config(name: str) -> Path:
    for cached in (True, False):
        try:
            return Path(hf_hub_download(name, "config.json", local_files_only=cached))
        except (OSError, ValueError) as error:
            cause = error
    raise InputError(
        f"train.base is {name}, which is not a model folder and cannot be had from the model hub "
        f"({type(cause).__name__})."
    ) from cause
