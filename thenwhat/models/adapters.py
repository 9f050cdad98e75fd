"""A TemporalBART stored as a low-rank adapter, which is merged into its base on first use.

A large matrix is its base plus `up.T @ down`, both int8 with a scale for each rank. The embeddings
of added tokens, and all small tensors, are stored whole.
"""

import hashlib
import json
import shutil
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from rich import filesize
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from thenwhat.environment import cache_home
from thenwhat.errors import ThenwhatError, check_format, describe
from thenwhat.models import hub
from thenwhat.models.files import ADAPTER_WEIGHTS, NETWORK_FILES
from thenwhat.models.record import ADAPTER_FILE, ModelRecord, read_record
from thenwhat.nn.load_errors import damaged, loading_model
from thenwhat.nn.serialization import WEIGHTS_FILE

_FORMAT = 1
# A checkpoint holds its tied embeddings under just one of these names.
_EMBEDDINGS = ("model.shared.weight", "model.decoder.embed_tokens.weight")


class AdapterConfig(NamedTuple):
    base: str  # on the model hub
    revision: str  # a commit
    base_bytes: int

    @property
    def hub_model(self) -> hub.HubModel:
        return hub.HubModel(self.base, self.revision)

    def write(self, folder: Path) -> None:
        values = {"format": _FORMAT, **self._asdict()}
        (folder / ADAPTER_FILE).write_text(json.dumps(values, indent=2) + "\n")


def read_config(folder: Path) -> AdapterConfig | None:
    """Read an adapter's config. None if the folder holds a full model."""
    if not (path := folder / ADAPTER_FILE).is_file():
        return None
    try:
        values = check_format(json.loads(path.read_bytes()), _FORMAT, path)
        config = AdapterConfig(values["base"], values["revision"], int(values["base_bytes"]))
        is_pinned = hub.COMMIT.fullmatch(config.revision)
    except (json.JSONDecodeError, KeyError, TypeError) as error:
        raise damaged(folder, f"{ADAPTER_FILE}: {describe(error)}") from error
    if not is_pinned or hub.HubModel.parse(str(config.hub_model)) != config.hub_model:
        raise damaged(folder, f"the base in {ADAPTER_FILE} is not a hub id with a commit")
    return config


def merged(folder: Path) -> Path:
    """The folder of the full model: this one, or for an adapter its merged copy in the cache."""
    if (config := read_config(folder)) is None:
        return folder
    target = _merged_path(folder)
    if not target.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.is_dir():
                _write_merged(folder, _base_weights(config, hub.name_of(folder)), target)
    return target


def pending_download(folder: Path, config: AdapterConfig) -> str | None:
    """The base model's name, if merging the adapter would have to download it."""
    is_here = _merged_path(folder).is_dir() or hub.cached_file(config.hub_model, WEIGHTS_FILE)
    return None if is_here else config.base


def base_tensor(base: Any, name: str) -> NDArray[Any] | None:
    """A tensor of an open checkpoint. One of a bare `BartModel` has no `model.` in its names."""
    aliases = _EMBEDDINGS if name in _EMBEDDINGS else (name,)
    candidates = [*aliases, *(alias.removeprefix("model.") for alias in aliases)]
    stored = set(base.keys())
    return next((base.get_tensor(key) for key in candidates if key in stored), None)


def _merged_record(folder: Path) -> ModelRecord:
    record = read_record(folder)
    return ModelRecord(model=record.model, decoding=record.decoding)


def _merged_path(folder: Path) -> Path:
    """Copies of one adapter share it, whatever else their records say."""
    record = _merged_record(folder)
    content = hashlib.sha256(f"{record.model} {record.decoding}".encode())
    with loading_model(folder, ADAPTER_WEIGHTS):
        for name in (ADAPTER_WEIGHTS, ADAPTER_FILE, *NETWORK_FILES):
            content.update((folder / name).read_bytes())
    return Path(cache_home(), "thenwhat", "merged", content.hexdigest()[:16])


def _base_weights(config: AdapterConfig, name: str) -> Path:
    try:
        return hub.download_weights(config.hub_model, WEIGHTS_FILE, name)
    except hub.HubUnreachableError as error:
        raise ThenwhatError(
            f"The model {name} needs {config.base} ({filesize.decimal(config.base_bytes)}) once, "
            "which is not cached and cannot be downloaded from the model hub "
            f"({type(error.__cause__).__name__}). Try again with a network."
        ) from error


def _write_merged(folder: Path, base_file: Path, target: Path) -> None:
    print(f"Merging the model {hub.name_of(folder)} into {target}.", file=sys.stderr)
    with loading_model(folder, ADAPTER_WEIGHTS):
        adapter = load_file(folder / ADAPTER_WEIGHTS)
    try:
        weights = _merge(adapter, base_file)
    except SafetensorError as error:
        raise ThenwhatError(
            f"{base_file.resolve()} is damaged ({error}): delete it, and it is downloaded again."
        ) from error
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(folder, f"it does not fit its base: {describe(error)}") from error
    # Under the lock, a partial folder is that of a merge that was killed.
    shutil.rmtree(partial := target.with_suffix(".partial"), ignore_errors=True)
    partial.mkdir()
    save_file(weights, partial / WEIGHTS_FILE, metadata={"format": "pt"})
    for name in NETWORK_FILES:
        shutil.copyfile(folder / name, partial / name)
    _merged_record(folder).write(partial)
    partial.rename(target)


def _merge(adapter: dict[str, NDArray[Any]], base_file: Path) -> dict[str, NDArray[Any]]:
    weights = {
        name: tensor.astype(np.float32) for name, tensor in adapter.items() if ":" not in name
    }
    with safe_open(base_file, framework="np") as base:
        for name in (key.removesuffix(":up") for key in adapter if key.endswith(":up")):
            up, down = (
                adapter[f"{name}:{factor}"] * adapter[f"{name}:{factor}_scale"]
                for factor in ("up", "down")
            )
            if (pretrained := base_tensor(base, name)) is None:
                raise KeyError(name)
            rows = [pretrained + up.T @ down, adapter[f"{name}:new_rows"]]
            weights[name] = np.concatenate(rows, dtype=np.float32)
    return weights
