"""The model that `--model` names, or the default for a task."""

import thenwhat
from storage.model_lookup import default_folder, named_folder
from thenwhat import Model
from thenwhat.models import STUDENT, name_in
from thenwhat.models.protocols import Can


def load_model(model: str | None, store: str, needs: Can, decoding: str | None = None) -> Model:
    folder = default_folder(store, needs) if model is None else named_folder(model, store)
    if name_in(folder) != STUDENT:  # which starts fast for want of this import
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
    return thenwhat.load(folder, decoding=decoding)
