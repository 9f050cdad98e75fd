"""The registry of models, and which of them a folder holds.

To add a family, write a package whose `__init__` has its `SPECS`, and list it here.
"""

from itertools import groupby
from pathlib import Path

from thenwhat.errors import InputError
from thenwhat.models import (
    bert_baselines,
    gpt2,
    haqae,
    heuristics,
    metr,
    pairnet,
    prompted,
    ranknet,
    temporalbart,
)
from thenwhat.models.files import check_safe
from thenwhat.models.record import RECORD_FILE, ModelRecord, read_record
from thenwhat.models.spec import HeuristicSpec, ModelSpec, PretrainedSpec, TrainedSpec
from thenwhat.protocols import Capability

MODELS: dict[str, ModelSpec] = {}
# The same specs, by kind.
HEURISTICS: dict[str, HeuristicSpec] = {}
PRETRAINED: dict[str, PretrainedSpec] = {}  # used as they are
TRAINED: dict[str, TrainedSpec] = {}

DEFAULT_MODEL = temporalbart.INDEXED.name
DECODINGS = temporalbart.DECODINGS
SHIPPED = {name: Path(__file__).with_name(name) for name in ("bundled", "large")}
BUNDLED, LARGE = SHIPPED.values()


def register(spec: ModelSpec) -> None:
    if spec.name in MODELS or spec.name in SHIPPED:
        raise ValueError(f"There is already a model named {spec.name}.")
    MODELS[spec.name] = spec
    if isinstance(spec, TrainedSpec):
        TRAINED[spec.name] = spec
    elif isinstance(spec, PretrainedSpec):
        PRETRAINED[spec.name] = spec
    elif isinstance(spec, HeuristicSpec):
        HEURISTICS[spec.name] = spec


# In the order of the report's rows.
_FAMILIES = heuristics, bert_baselines, haqae, gpt2, temporalbart, prompted, metr, ranknet, pairnet
for _family in _FAMILIES:
    for _spec in _family.SPECS:
        register(_spec)


def report_order() -> list[str]:
    """Every model's name, with the shipped weights after the rest of their family."""
    names = []
    for _, group in groupby(MODELS.values(), type):
        family = [spec.name for spec in group]
        shipped = [TRAINED[name].shipped_as for name in family if name in TRAINED]
        names += [*family, *filter(None, shipped)]
    return names


def import_checkpoint(archive: Path, folder: Path, tokenizer: str) -> None:
    """Convert a checkpoint that a paper's authors released into a model folder."""
    from thenwhat.models.temporalbart.convert import convert

    convert(archive, folder, tokenizer)


def base_keys() -> set[str]:
    """The config keys that name a pretrained model."""
    return {spec.base_key for spec in (*TRAINED.values(), *PRETRAINED.values())}


def model_sections() -> set[str]:
    """The sections of the config that belong to some of the trained models."""
    return {spec.config_section for spec in TRAINED.values() if spec.config_section}


def is_baseline(name: str) -> bool:
    """Whether a model is there only to be compared with."""
    return name not in TRAINED or TRAINED[name].is_baseline


def shipped_for(needs: Capability) -> Path:
    """The folder of the smallest shipped model that can do a task, or else of the smallest."""
    able = (folder for folder in SHIPPED.values() if needs in spec_in(folder).capabilities)
    return next(able, BUNDLED)


def check_decoding(decoding: str) -> None:
    if decoding not in DECODINGS:
        raise InputError(f"There is no decoding {decoding}: choose from {', '.join(DECODINGS)}.")


def write_card(folder: Path, name: str, decoding: str | None = None) -> None:
    """Record which model an exported folder holds, and any decoding that suits it."""
    ModelRecord(model=name, decoding=decoding).write(folder)


def is_exported(folder: Path) -> bool:
    """Whether thenwhat wrote this folder, unlike a pretrained model's from elsewhere."""
    return (folder / RECORD_FILE).is_file()


def spec_in(folder: Path) -> TrainedSpec:
    """The spec of the model that an exported folder holds."""
    if (name := read_record(folder).model) not in TRAINED:
        raise InputError(f"{folder} holds a model unknown to this release, {name}.")
    return TRAINED[name]


def checked_spec_in(folder: Path) -> TrainedSpec:
    """As `spec_in`, for a folder that is about to be loaded, and so must be safe."""
    spec = spec_in(folder)
    check_safe(folder, spec.base_types)
    return spec
