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
from storage.names import could_name_a_model
from storage.records import Output
from storage.store import Store
from thenwhat import models
from thenwhat.errors import InputError, ThenwhatError
from thenwhat.models import adapters, hub
from thenwhat.models.files import ADAPTER_WEIGHTS, weights_in
from thenwhat.models.hub import HubModel
from thenwhat.models.record import RECORD_FILE, ModelRecord
from thenwhat.models.spec import PretrainedSpec
from thenwhat.nn.serialization import CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE
from training.provenance import record_in

_SMALL_FILES = [CONFIG_FILE, "tokenizer*.json", "vocab.json", "merges.txt", "vocab.txt"]
_TOKENIZERS = (TOKENIZER_FILE, "vocab.json", "vocab.txt")
_WEIGHTS = (WEIGHTS_FILE, "pytorch_model.bin")


class PretrainedModel(NamedTuple):
    name: str  # on the hub, or a folder's last part
    revision: str
    fetch: Callable[[], Path]  # its folder on the machine that calls this, weights and all
    on_hub: bool = False
    download: str | None = None  # the hub model that `fetch` has yet to download
    record: ModelRecord | None = None  # if thenwhat trained it


class _Copy(Output):
    revision: str


def locate(name: str, store: Store, spec: PretrainedSpec) -> PretrainedModel:
    """Pin the revision of a spec's base, with no weights downloaded. If cached, offline."""
    folder, key = Path(name).expanduser(), spec.base_key
    if name in models.SHIPPED and not (folder / CONFIG_FILE).is_file():
        folder = models.SHIPPED[name]
    if models.is_exported(folder):
        base = in_folder(folder := folder.resolve())
    elif (folder / CONFIG_FILE).is_file():
        folder = verified_folder(folder.resolve())
        base = PretrainedModel(
            folder.name, folder_digest(folder), partial(_check_complete, name, folder)
        )
    elif copied := copy_in(store, name):
        return copied
    else:
        folder = _hub_config(name, spec).parent
        base = _on_hub(name, folder)
    try:
        model_type = json.loads((folder / CONFIG_FILE).read_bytes())["model_type"]
    except (OSError, ValueError, KeyError, TypeError):
        if base.record is None:
            raise InputError(f"{key} is {name}, whose config.json names no model type.") from None
        model_type = base.record.model
    if not spec.can_start_from(model_type):
        expected = " or ".join(map(str.upper, spec.base_types))
        raise InputError(f"{key} must be a {expected} model, and {name} is {model_type}.")
    return base


def in_folder(folder: Path) -> PretrainedModel:
    """One of thenwhat's models in a local folder, identified by its content."""
    verified = verified_folder(folder.resolve())
    models.checked_spec_in(verified)
    adapter = adapters.read_config(verified)
    return PretrainedModel(
        folder.name,
        folder_digest(verified),
        partial(adapters.merged, verified),
        download=adapters.pending_download(verified, adapter) if adapter else None,
        record=record_in(folder),
    )


def share(base: PretrainedModel, store: Store) -> PretrainedModel:
    """Copy a model into the store, for nodes that can reach nothing else."""
    key = base.name if base.on_hub else base.revision
    if (copied := copy_in(store, key)) and copied.revision == base.revision:
        return copied._replace(name=base.name, on_hub=base.on_hub, record=base.record)
    files = write_folder(store, partial(_copy_files, base.fetch()))
    details = {"record": base.record.model_dump(exclude_defaults=True)} if base.record else {}
    copy = _Copy(files={"model": files}, revision=base.revision, details=details)
    store.replace(_copy_path(key), copy)
    return base._replace(fetch=partial(local_folder, store, files))


def copy_in(store: Store, key: str) -> PretrainedModel | None:
    with store.opening():
        copy = store.try_read(_copy_path(key), _Copy)
    if not (copy and store.has_files(copy)):
        return None
    fetch = partial(local_folder, store, copy.files["model"])
    record = ModelRecord(**copy.details["record"]) if "record" in copy.details else None
    return PretrainedModel(key, copy.revision, fetch, on_hub=True, record=record)


def download_size(name: str) -> int | None:
    """The bytes of a hub model's weights, or None if the hub does not say."""
    repository, revision = HubModel.parse(name) or HubModel(name)
    for weights in (*_WEIGHTS, ADAPTER_WEIGHTS):
        with suppress(Exception):  # the hub's client raises its HTTP library's errors too
            url = huggingface_hub.hf_hub_url(repository, weights, revision=revision)
            return huggingface_hub.get_hf_file_metadata(url, timeout=5).size
    return None


def _copy_path(key: str) -> str:
    return f"bases/{digest_of(key)[:16]}.json"


def _copy_files(source: Path, target: Path) -> None:
    for path in filter(Path.is_file, source.iterdir()):
        shutil.copyfile(path, target / path.name)


def _on_hub(name: str, snapshot: Path) -> PretrainedModel:
    pinned = HubModel(hub.name_of(snapshot), snapshot.name)
    if _may_be_exported(snapshot) and hub.download_small_files(pinned):
        download = None if weights_in(snapshot).is_file() else name
        fetch, record = partial(_download_exported, pinned), record_in(snapshot)
        return PretrainedModel(name, snapshot.name, fetch, True, download, record)
    download = None if _has(snapshot, _WEIGHTS) else name
    fetch = partial(_download, pinned.repository, snapshot)
    return PretrainedModel(name, snapshot.name, fetch, True, download)


def _may_be_exported(snapshot: Path) -> bool:
    """Whether to ask the hub for a record. A cached model with no event tags needs no network."""
    if (snapshot / RECORD_FILE).is_file():
        return True
    tokenizer = snapshot / TOKENIZER_FILE
    return tokenizer.is_file() and b'"<EVENT>"' in tokenizer.read_bytes()


def _download_exported(model: HubModel) -> Path:
    folder = hub.download(model)
    models.checked_spec_in(folder)
    return adapters.merged(folder)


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


def _hub_config(name: str, spec: PretrainedSpec) -> Path:
    key = spec.base_key
    if could_name_a_model(name):
        raise InputError(
            f"{key} cannot be {name}, whose meaning can change: give its folder, which "
            "`thenwhat models` shows."
        )
    if (model := HubModel.parse(name)) is None:
        raise InputError(f"{key} is {name}, which is not a model folder. {hub.PREFIX_HINT}")
    try:
        if (config := hub.cached_file(model, CONFIG_FILE)) is None:
            # The record comes first, so that a cached config without one is a plain model's.
            hub.download_file(model, RECORD_FILE)
            config = hub.download_file(model, CONFIG_FILE)
    except ThenwhatError as error:
        raise InputError(f"{key}: {error}") from error
    if config is None:
        raise InputError(f"{key} is {name}, which is not a model folder, nor a model on the hub.")
    return config
