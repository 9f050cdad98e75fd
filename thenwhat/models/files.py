"""The files of a model's folder: writing them safely, and checking that loading runs no code.

A model may be a stranger's, and `transformers` lets a config name code to import, a kernel to
download, or a pickle to read.
"""

import json
import os
import re
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from thenwhat.errors import InputError, is_full_disk
from thenwhat.models.record import ADAPTER_FILE, RECORD_FILE, SCORES_FILE
from thenwhat.nn.load_errors import damaged, parsing_files
from thenwhat.nn.serialization import CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE

ADAPTER_WEIGHTS, MODEL_CARD, LICENCE = "adapter.safetensors", "README.md", "LICENSE"
_CONFIGS = (CONFIG_FILE, "generation_config.json", "tokenizer_config.json")
# What a network and its tokenizer are built from, besides the weights.
NETWORK_FILES = (*_CONFIGS, TOKENIZER_FILE)
SMALL_FILES = (RECORD_FILE, ADAPTER_FILE, *NETWORK_FILES, SCORES_FILE, MODEL_CARD, LICENCE)

_UNSAFE_KEY = re.compile(
    r"auto_map|custom_\w+|trust_remote_code|transformers_weights|quantization_config|init_inputs"
    r"|\w*_implementation\w*|\w+_files?|vocab|merges"
)
_BUILT_IN_ATTENTION = ("eager", "sdpa")
_PEFT_CONFIG = "adapter_config.json"  # `transformers` would load the model that it names


def weights_in(folder: Path) -> Path:
    return folder / (ADAPTER_WEIGHTS if (folder / ADAPTER_FILE).is_file() else WEIGHTS_FILE)


def check_free(folder: Path) -> None:
    """Raise unless a model can be written there without touching a file of the user's."""
    if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} already exists: name a new or empty folder.")
    if folder.is_dir() and (folder.samefile(".") or os.path.ismount(folder.resolve())):
        raise InputError(f"{folder} is in use, and cannot be replaced: name a folder inside it.")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a draft to fill, so that the folder appears whole or not at all."""
    check_free(folder)
    target = folder.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
            (draft := Path(scratch, "model")).mkdir()
            yield draft
            for path in draft.iterdir():  # safetensors makes its files private, whatever the umask
                path.chmod(draft.stat().st_mode & 0o666)
            draft.rename(target)  # which fails if a file has been put there since
    except OSError as error:
        if is_full_disk(error):
            raise
        raise InputError(f"{folder} cannot be written ({error.strerror}).") from error


def check_safe(folder: Path, model_types: Collection[str]) -> None:
    """Refuse a model that needs more than its own safetensors and JSON, or is of another type."""
    if not (weights := weights_in(folder)).is_file():
        raise damaged(folder, f"it has no {weights.name}, and pickled weights are never read")
    if (folder / _PEFT_CONFIG).exists():
        raise _unsafe(folder, f"it has PEFT's {_PEFT_CONFIG}")
    for path in filter(Path.is_file, (folder / name for name in _CONFIGS)):
        with parsing_files(folder):
            settings = list(_settings(json.loads(path.read_bytes())))
        for key, value in settings:
            if _UNSAFE_KEY.fullmatch(key) and value and value not in _BUILT_IN_ATTENTION:
                raise _unsafe(folder, f"its {path.name} sets {key}")
            if key == "model_type" and value not in model_types:
                raise damaged(folder, f"its network is a {value}, not {' or '.join(model_types)}")


def _settings(value: object) -> Iterator[tuple[str, object]]:
    """Every key of a config with its value, at any depth."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield key, inner
            yield from _settings(inner)


def _unsafe(folder: Path, cause: str) -> InputError:
    return InputError(
        f"The model in {folder} is refused: {cause}, which could run code or read other files."
    )
