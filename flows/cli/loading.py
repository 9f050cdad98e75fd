"""The model that `--model` names."""

from pathlib import Path

import thenwhat
from flows.cli.options import DEFAULT_STORE
from storage import names
from storage.store import Store
from thenwhat import InputError, Model
from thenwhat.models import BUNDLED, STUDENT, name_in


def load_model(model: str | None, store: str, decoding: str = "pairs") -> Model:
    folder = _usual_folder(store) if model is None else _named_folder(model, store)
    if name_in(folder) != STUDENT:  # which starts fast for want of this import
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
    return thenwhat.load(folder, decoding=decoding)


def _usual_folder(store: str) -> Path:
    """A store that the user names must have a model, so that a slip in its name is noticed."""
    if store == DEFAULT_STORE and names.LATEST not in Store(store).names_in("names"):
        return BUNDLED
    return _named_folder(names.LATEST, store)


def _named_folder(model: str, store: str) -> Path:
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    if "/" in model:
        raise InputError(f"There is no model folder {model}.")
    if model == "bundled":
        return BUNDLED
    try:
        return names.find_model(Store.existing(store), model)
    except InputError as error:
        raise InputError(f"{error} `--model bundled` is the one that ships.") from None
