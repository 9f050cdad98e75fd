"""An export's README.md, in the form of the Hugging Face hub. It says only what the record does."""

import json
import re
from pathlib import Path

from flows.report.rendering import render
from thenwhat.models import SHIPPED, adapters, spec_in
from thenwhat.models.files import MODEL_CARD
from thenwhat.models.hub import HubModel
from thenwhat.models.record import read_record, read_scores
from thenwhat.models.spec import TrainedSpec
from thenwhat.protocols import Capability

SOURCE_CARD = "README.source.md"  # that of the folder which was exported, if it had one
_TASKS = {Capability.ORDER: "order", Capability.INSERT: "insert", Capability.INFILL: "infill"}
_QUOTED_SECTIONS = ("Training", "Limits", "Licence and credit")
_RELATIVE_LINK = re.compile(r"\[([^\]]*)\]\((?!https?://)[^)]*\)")
_SHIPPED_LICENCE = "cc-by-4.0"


def model_card(folder: Path, name: str) -> str:
    record, spec, adapter = read_record(folder), spec_in(folder), adapters.read_config(folder)
    pretrained = HubModel.parse(record.pretrained or "")
    shipped = SHIPPED.get(record.shipped or "")
    # A model that was trained further has counts of its own, and only its owner can license it.
    is_shipped = bool(shipped) and not record.data
    is_transformers = "bart" in spec.base_types and not adapter
    metadata = {
        "language": "en",
        "license": _SHIPPED_LICENCE if is_shipped else None,
        "library_name": "transformers" if is_transformers else "thenwhat",
        "base_model": pretrained and pretrained.repository,
        "tags": ["thenwhat", "event-ordering", spec.name],
    }
    lines = (f"{key}: {json.dumps(value)}\n" for key, value in metadata.items() if value)
    body = render(
        "model_card.md",
        __package__,
        name=name,
        record=record,
        scores=read_scores(folder),
        tasks=tasks_of(spec),
        adapter=adapter,
        is_transformers=is_transformers,
        is_indexed=Capability.SCORE_TAGS in spec.capabilities,
        is_shipped=is_shipped,
        has_credit=bool(shipped),
        source_card=SOURCE_CARD if (folder / SOURCE_CARD).is_file() else None,
    )
    return f"---\n{''.join(lines)}---\n\n{body}{_credit(shipped) if shipped else ''}"


def tasks_of(spec: TrainedSpec) -> list[str]:
    """The commands that a model can answer."""
    return [task for needs, task in _TASKS.items() if needs in spec.capabilities]


def _credit(shipped: Path) -> str:
    """The parts of a shipped model's own card that go wherever its weights do."""
    card = _RELATIVE_LINK.sub(r"\1", (shipped / MODEL_CARD).read_text("utf-8"))
    sections = card.split("\n## ")[1:]
    quoted = (f"\n### {text.rstrip()}\n" for text in sections if text.startswith(_QUOTED_SECTIONS))
    return f"\n## From the card of thenwhat's `{shipped.name}`\n{''.join(quoted)}"
