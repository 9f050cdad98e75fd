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
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from thenwhat.environment import cache_home
from thenwhat.errors import ThenwhatError, check_format, describe, is_full_disk
from thenwhat.nn.load_errors import damaged, loading_model

_FORMAT = 1
_CONFIG, _ADAPTER, _WEIGHTS = "adapter.json", "adapter.safetensors", "model.safetensors"
# A checkpoint holds its tied embeddings under just one of these names.
_EMBEDDINGS = ("model.shared.weight", "model.decoder.embed_tokens.weight")


class AdapterConfig(NamedTuple):
    base: str  # on the model hub
    revision: str
    base_bytes: int
    decoding: str  # that it was scored with
    budget: str
    checked: list[str]  # the benchmarks whose stories were kept out of its training


def read_config(folder: Path) -> AdapterConfig | None:
    """Read an adapter's config. None if the folder holds a full model."""
    if not (path := folder / _CONFIG).is_file():
        return None
    try:
        values = check_format(json.loads(path.read_bytes()), _FORMAT, path)
        return AdapterConfig(*(values[name] for name in AdapterConfig._fields))
    except (json.JSONDecodeError, KeyError) as error:
        raise damaged(folder, f"{_CONFIG}: {describe(error)}") from error


def merged(folder: Path) -> Path:
    """The folder of the full model: this one, or for an adapter its merged copy in the cache."""
    if (config := read_config(folder)) is None:
        return folder
    target = _merged_path(folder)
    if not target.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.is_dir():
                _write_merged(folder, _base_weights(config, folder.name), target)
    return target


def pending_download(folder: Path, config: AdapterConfig) -> str | None:
    """The base model's name, if merging the adapter would have to download it."""
    return None if _merged_path(folder).is_dir() or _cached_base(config) else config.base


def _merged_path(folder: Path) -> Path:
    content = hashlib.sha256()
    with loading_model(folder, _ADAPTER):
        for path in [folder / _ADAPTER, *sorted(folder.glob("*.json"))]:
            content.update(path.read_bytes())
    return Path(cache_home(), "thenwhat", "merged", content.hexdigest()[:16])


def _cached_base(config: AdapterConfig) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(config.base, _WEIGHTS, revision=config.revision)
    return Path(cached) if isinstance(cached, str) else None


def _base_weights(config: AdapterConfig, name: str) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from rich import filesize
    from tqdm import tqdm

    if cached := _cached_base(config):
        return cached

    class Progress(tqdm):
        """Shown even where the hub's own bars are off, and seldom enough for a log file."""

        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            interval = 0.2 if sys.stderr.isatty() else 5
            super().__init__(*args, **options | {"disable": False, "mininterval": interval})

    size = filesize.decimal(config.base_bytes)
    try:
        # It fails at once with no network, where the download would first retry for a while.
        get_hf_file_metadata(hf_hub_url(config.base, _WEIGHTS, revision=config.revision))
        print(f"Downloading {config.base} ({size}), once, for the model {name}.", file=sys.stderr)
        return Path(
            hf_hub_download(config.base, _WEIGHTS, revision=config.revision, tqdm_class=Progress)
        )
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        if is_full_disk(error):
            raise
        raise ThenwhatError(
            f"The model {name} needs {config.base} ({size}) once, which is not cached and cannot "
            f"be downloaded from the model hub ({type(error).__name__}). Try again with a network."
        ) from error


def _write_merged(folder: Path, base_file: Path, target: Path) -> None:
    print(f"Merging the model {folder.name} into {target}.", file=sys.stderr)
    with loading_model(folder, _ADAPTER):
        adapter = load_file(folder / _ADAPTER)
    try:
        weights = _merge(adapter, base_file)
    except SafetensorError as error:
        raise ThenwhatError(
            f"{base_file.resolve()} is damaged ({error}): delete it, and it is downloaded again."
        ) from error
    # Under the lock, a partial folder is that of a merge that was killed.
    shutil.rmtree(partial := target.with_suffix(".partial"), ignore_errors=True)
    partial.mkdir()
    save_file(weights, partial / _WEIGHTS, metadata={"format": "pt"})
    for path in set(folder.glob("*.json")) - {folder / _CONFIG}:
        shutil.copyfile(path, partial / path.name)
    partial.rename(target)


def _merge(adapter: dict[str, NDArray[Any]], base_file: Path) -> dict[str, NDArray[Any]]:
    weights = {
        name: tensor.astype(np.float32) for name, tensor in adapter.items() if ":" not in name
    }
    with safe_open(base_file, framework="np") as base:
        embeddings = next(name for name in _EMBEDDINGS if name in set(base.keys()))
        for name in (key.removesuffix(":up") for key in adapter if key.endswith(":up")):
            up, down = (
                adapter[f"{name}:{factor}"] * adapter[f"{name}:{factor}_scale"]
                for factor in ("up", "down")
            )
            pretrained = base.get_tensor(embeddings if name in _EMBEDDINGS else name)
            rows = [pretrained + up.T @ down, adapter[f"{name}:new_rows"]]
            weights[name] = np.concatenate(rows, dtype=np.float32)
    return weights
