"""Write a model to a folder of its own, with its record, its scores and a model card."""

import shutil
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from flows.models.catalogue import Entry
from flows.models.model_card import SOURCE_CARD, model_card
from thenwhat.errors import InputError
from thenwhat.models import SHIPPED, adapters, checked_spec_in, hub
from thenwhat.models.files import (
    ADAPTER_WEIGHTS,
    LICENCE,
    MODEL_CARD,
    NETWORK_FILES,
    new_folder,
    weights_in,
)
from thenwhat.models.record import ADAPTER_FILE, ModelRecord, Scores
from thenwhat.nn.load_errors import check_files
from thenwhat.nn.serialization import CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE

RANK = 16


class AdapterForm(NamedTuple):
    rank: int | None = None
    base: str | None = None  # a hub id, if not the one that the record has


def export(entry: Entry, source: Path, target: Path, form: AdapterForm | None = None) -> list[str]:
    """Write `target`, whole or not at all, and return notes for the user."""
    spec, notes = checked_spec_in(source), []
    if form and "bart" not in spec.base_types:
        raise InputError(f"Only a TemporalBART has an adapter form, and this is a {spec.name}.")
    check_files(source, weights_in(source).name, CONFIG_FILE, TOKENIZER_FILE)
    record = entry.record.model_copy(update={"decoding": _decoding(entry)})
    scores = entry.scores
    with new_folder(target) as draft:
        if form is None:
            _copy(adapters.merged(source), draft, WEIGHTS_FILE, *NETWORK_FILES)
        elif form == AdapterForm() and adapters.read_config(source):
            _copy(source, draft, ADAPTER_WEIGHTS, ADAPTER_FILE, *NETWORK_FILES)
        else:
            rank, kept = _write_adapter(record, form, source, draft)
            record = record.model_copy(update={"budget": _as_adapter(record.budget, rank)})
            note = f"They were measured before the weights were cut to rank {rank}."
            scores = Scores(scores=scores.scores, note=note if scores.scores else None)
            notes.append(
                f"Rank {rank} keeps {kept:.1%} of the squared difference from the base. Its "
                "answers may differ, so score it: `thenwhat evaluate --set evaluate.folders=DIR`."
            )
        _copy(source, draft, LICENCE)
        if (source / MODEL_CARD).is_file() and source not in SHIPPED.values():
            shutil.copyfile(source / MODEL_CARD, draft / SOURCE_CARD)
        record.write(draft)
        scores.write(draft)
        (draft / MODEL_CARD).write_text(model_card(draft, target.resolve().name), "utf-8")
    return notes


def _decoding(entry: Entry) -> str | None:
    """Its own, or else the one that it was scored with, unless that cannot rank orders."""
    used = Counter(score.decoding for score in entry.scores.scores if score.subset == "all")
    suitable = (name for name, _ in used.most_common() if name not in (None, "generate"))
    return entry.record.decoding or next(suitable, None)


def _copy(source: Path, target: Path, *names: str) -> None:
    for name in names:
        if (source / name).is_file():
            shutil.copyfile(source / name, target / name)


def _write_adapter(
    record: ModelRecord, form: AdapterForm, source: Path, draft: Path
) -> tuple[int, float]:
    """Return its rank, and the share of the model's difference from its base that it keeps."""
    from thenwhat.models.low_rank import write_adapter

    if (base := hub.HubModel.parse(form.base or record.pretrained or "")) is None:
        raise InputError(
            "An adapter needs the BART on the hub that this model began as: give it as "
            "--base OWNER/NAME[@REVISION]."
        )
    # One that began as another TemporalBART has that one's difference to hold as well.
    started_from = hub.HubModel.parse(record.base or "")
    began_as_base = started_from and started_from.repository == base.repository
    rank = form.rank or (2 * RANK if record.pretrained and not began_as_base else RANK)
    full = adapters.merged(source)
    _copy(full, draft, *NETWORK_FILES)
    return rank, write_adapter(full / WEIGHTS_FILE, base, rank, draft)


def _as_adapter(budget: str | None, rank: int) -> str | None:
    return budget and f"{budget.partition(', as a rank-')[0]}, as a rank-{rank} adapter"
