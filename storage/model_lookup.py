"""Resolve `--model` to a folder: from a path, a shipped or stored model's name, or the default."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from storage import names
from storage.folders import local_folder, verified_folder
from storage.store import DEFAULT_STORE, Store
from thenwhat.errors import InputError
from thenwhat.models import SHIPPED, TRAINED, is_exported, shipped_for
from thenwhat.protocols import Capability


def store_or_default(store: str | None) -> str:
    return store or os.environ.get("THENWHAT_STORE") or DEFAULT_STORE


def named_folder(model: str, store: str) -> Path:
    """Resolve a path or a name. A folder that holds no model does not shadow a model's name."""
    folder = Path(model).expanduser()
    if is_exported(folder):
        return verified_folder(folder)
    if model in SHIPPED:
        return SHIPPED[model]
    if not names.could_name_a_model(model):
        if folder.is_dir():
            return folder
        if "/" in model:
            raise InputError(f"There is no model folder {model}.")
    with _suggesting_shipped_models():
        return names.find_model(Store.existing(store), model)


def default_folder(store: str, needs: Capability) -> Path:
    """The store's newest model that can do a task and is no smoke test, or else a shipped one."""
    # A store that the user names must exist, so that a typo in its name is noticed.
    with _suggesting_shipped_models():
        opened = Store(store) if store == DEFAULT_STORE else Store.existing(store)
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
