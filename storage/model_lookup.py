"""Resolve `--model` to a folder: from a path, a model's name, a hub id, or the default."""

import difflib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from storage import names
from storage.folders import local_folder, verified_folder
from storage.store import DEFAULT_STORE, Store
from thenwhat.errors import InputError
from thenwhat.models import SHIPPED, TRAINED, hub, is_exported, shipped_for
from thenwhat.protocols import Capability


def store_or_default(store: str | None) -> str:
    return store or os.environ.get("THENWHAT_STORE") or DEFAULT_STORE


def open_store(url: str) -> Store:
    """A store that the user names must exist, so that a typo in its name is noticed."""
    return Store(url) if url == DEFAULT_STORE else Store.existing(url)


def named_folder(model: str, store: str) -> Path:
    """Resolve a path, a name or a hub id. A folder that holds no model shadows none of them."""
    folder = Path(model).expanduser()
    if is_exported(folder):
        return verified_folder(folder)
    if model in SHIPPED:
        return SHIPPED[model]
    if names.could_name_a_model(model):
        with _suggesting_shipped_models():
            return names.find_model(Store.existing(store), model)
    if model and folder.is_dir():
        return folder
    if model and folder.exists():
        raise InputError(f"{model} is a file, and a model is a folder.")
    hub_model = hub.HubModel.parse(model)
    if hub_model and "/" in hub_model.repository and not hub.is_local_path(model):
        return hub.download(hub_model)
    if "/" in model:
        raise InputError(f"There is no model folder {model}. {hub.PREFIX_HINT}")
    close = difflib.get_close_matches(model.lower(), [*SHIPPED, *names.MODEL_NAMES], 1)
    hint = f"did you mean {close[0]}?" if close else "`thenwhat models` lists them."
    raise InputError(f"{model!r} is neither a folder nor a model's name: {hint}")


def default_folder(store: str, needs: Capability) -> Path:
    """The store's newest model that can do a task and is no smoke test, or else a shipped one."""
    with _suggesting_shipped_models():
        opened = open_store(store)
    for model in names.models_newest_first(opened):
        if needs in TRAINED[model.config["model"]].capabilities and not names.is_smoke_test(model):
            return local_folder(opened, model.files["model"])
    return shipped_for(needs)


@contextmanager
def _suggesting_shipped_models() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} `--model bundled` and `--model large` need no store.") from None
