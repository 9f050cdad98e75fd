"""The model that `--model` names."""

from pathlib import Path

import thenwhat
from storage import names
from storage.store import Store
from thenwhat import InputError, Model
from thenwhat.models import STUDENT, name_in


def load_model(model: str, store: str, decoding: str = "pairs") -> Model:
    folder = Path(model).expanduser()
    if not folder.is_dir():
        if "/" in model:
            raise InputError(f"There is no model folder {model}.")
        folder = names.find_model(Store.existing(store), model)
    if name_in(folder) != STUDENT:  # which starts fast for want of this import
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
    return thenwhat.load(folder, decoding=decoding)
