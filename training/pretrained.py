"""Find the pretrained model to start from: in a folder, in the store or on the model hub."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import huggingface_hub  # loads lazily, so after the command has set the hub's environment variables

from storage.folders import local_folder, verified_folder, write_folder
from storage.identity import digest_of, folder_digest
from storage.records import Output
from storage.store import Store
from thenwhat.errors import InputError
from thenwhat.models.spec import PretrainedSpec

_SMALL_FILES = ["config.json", "tokenizer*.json", "vocab.json", "merges.txt", "vocab.txt"]
_TOKENIZERS = ("tokenizer.json", "vocab.json", "vocab.txt")
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")


class PretrainedModel(NamedTuple):
    name: str  # on the hub, or a folder's last part
    revision: str
    fetch: Callable[[], Path]  # its folder on the machine that calls this, weights and all
    on_hub: bool = False
    download: str | None = None  # the hub model that `fetch` has yet to download


class _Copy(Output):
    revision: str


def locate(name: str, store: Store, spec: PretrainedSpec) -> PretrainedModel:
    """Pin the revision of a spec's base, with no weights downloaded. If cached, offline."""
    folder, key = Path(name).expanduser(), spec.base_key
    if (folder / "config.json").is_file():
        folder = verified_folder(folder.resolve())
        base = PretrainedModel(
            folder.name, folder_digest(folder), partial(_check_complete, name, folder)
        )
    elif copied := copy_in(store, name):
        return copied
    else:
        folder = _hub_config(name, key).parent
        download = None if _has(folder, _WEIGHTS) else name
        base = PretrainedModel(name, folder.name, partial(_download, name, folder), True, download)
    try:
        model_type = json.loads((folder / "config.json").read_bytes())["model_type"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{key} is {name}, whose config.json names no model type.") from None
    if model_type not in spec.base_types:
        expected = " or ".join(map(str.upper, spec.base_types))
        raise InputError(f"{key} must be a {expected} model, and {name} is {model_type}.")
    return base


def in_folder(folder: Path) -> PretrainedModel:
    """A model of any type in a local folder, identified by its content."""
    return PretrainedModel(folder.name, folder_digest(verified_folder(folder)), folder.resolve)


def share(base: PretrainedModel, store: Store) -> PretrainedModel:
    """Copy a model into the store, for nodes that can reach nothing else."""
    key = base.name if base.on_hub else base.revision
    if (copied := copy_in(store, key)) and copied.revision == base.revision:
        return copied._replace(name=base.name)
    files = write_folder(store, partial(_copy_files, base.fetch()))
    store.replace(_copy_path(key), _Copy(files={"model": files}, revision=base.revision))
    return base._replace(fetch=partial(local_folder, store, files))


def copy_in(store: Store, key: str) -> PretrainedModel | None:
    with store.opening():
        copy = store.try_read(_copy_path(key), _Copy)
    if not (copy and store.has_files(copy)):
        return None
    return PretrainedModel(
        key, copy.revision, partial(local_folder, store, copy.files["model"]), True
    )


def download_size(name: str) -> int | None:
    """The bytes of a hub model's weights, or None if the hub does not say."""
    for weights in _WEIGHTS:
        with suppress(Exception):  # the hub's client raises its HTTP library's errors too
            url = huggingface_hub.hf_hub_url(name, weights)
            return huggingface_hub.get_hf_file_metadata(url, timeout=5).size
    return None


def _copy_path(key: str) -> str:
    return f"bases/{digest_of(key)[:16]}.json"


def _copy_files(source: Path, target: Path) -> None:
    for path in filter(Path.is_file, source.iterdir()):
        shutil.copyfile(path, target / path.name)


def _download(name: str, snapshot: Path) -> Path:
    if not _has(snapshot, _TOKENIZERS):
        huggingface_hub.snapshot_download(name, revision=snapshot.name, allow_patterns=_SMALL_FILES)
    for weights in _WEIGHTS:
        if not _has(snapshot, _WEIGHTS):
            huggingface_hub.snapshot_download(name, revision=snapshot.name, allow_patterns=weights)
    return _check_complete(name, snapshot)


def _check_complete(name: str, folder: Path) -> Path:
    if not (_has(folder, _TOKENIZERS) and _has(folder, _WEIGHTS)):
        raise InputError(f"The model {name} lacks its weights or its tokenizer.")
    return folder


def _has(folder: Path, any_of: tuple[str, ...]) -> bool:
    return any((folder / name).exists() for name in any_of)


def _hub_config(name: str, key: str) -> Path:
    for cached in (True, False):
        try:
            return Path(
                huggingface_hub.hf_hub_download(name, "config.json", local_files_only=cached)
            )
        except (OSError, ValueError) as error:
            cause = error
    raise InputError(
        f"{key} is {name}, which is not a model folder and is not available from the model hub "
        f"({type(cause).__name__})."
    ) from cause
