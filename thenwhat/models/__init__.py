"""Models by name. To add one, write it and give it a line in one of the three tables."""

import json
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from thenwhat.errors import InputError, check_format
from thenwhat.models.baselines import Majority, Random, TextOrder, UnchangedInput
from thenwhat.protocols import Capability

DECODINGS = ("pairs", "choices", "tags", "beam", "exact", "generate")
TEXT_ORDER, PROMPTED = "text-order", "prompted"
TEACHER, STUDENT = "ranknet", "ranknet-small"
SHIPPED = {name: Path(__file__).with_name(name) for name in ("bundled", "large")}
BUNDLED, LARGE = SHIPPED.values()
_FORMAT = 1
_CARD = "thenwhat.json"


class Kind(NamedTuple):
    load: Callable[[Path, str, int], object]  # from a folder, with a decoding and its beams
    can: Capability
    weights: str  # the config key that names the pretrained model behind it
    has_decodings: bool = False
    version: int = 1  # raise it when the same weights give other answers


class Baseline(NamedTuple):
    make: Callable[[], object]
    can: Capability


def _temporalbart(folder: Path, decoding: str, beams: int, indexed: bool) -> object:
    from thenwhat.models.temporalbart.model import Decoded, load_parts

    return Decoded(load_parts(folder, indexed), decoding, beams)


def _in(module: str, function: str = "load") -> Callable[[Path, str, int], object]:
    """For a model with one way to decode. Its module imports torch, so that waits."""
    return lambda folder, _, beams: getattr(import_module(f"{__name__}.{module}"), function)(
        folder, beams
    )


def _gpt2(folder: Path, _decoding: str, _beams: int, wraps: bool) -> object:
    from thenwhat.models.gpt2 import model as gpt2

    return gpt2.load(folder, wraps)


def _ranker(folder: Path, _decoding: str, _beams: int, name: str) -> object:
    from thenwhat.models.metr import model as scene_ranker

    return scene_ranker.load(folder, name)


IN_CONTEXT = Capability.ORDER | Capability.ORDER_TRIGGERS
_CHOOSES_TOO = IN_CONTEXT | Capability.CHOOSE_AN_ENDING
_WRITE = Capability.INSERT | Capability.INFILL
_PLAIN = Kind(partial(_temporalbart, indexed=False), Capability.ORDER | _WRITE, "train.base", True)
_INDEXED = _PLAIN._replace(
    load=partial(_temporalbart, indexed=True), can=_PLAIN.can | Capability.SCORE_TAGS
)
_GPT2 = Kind(partial(_gpt2, wraps=False), Capability.ORDER_A_FEW | _WRITE, "evaluate.gpt2")

RANKERS = {
    name: Kind(partial(_ranker, name=name), can, "ranker.base")
    for name, can in {
        "metr-sol": IN_CONTEXT,
        "metr-oce": IN_CONTEXT,
        "metr-sol-oce": IN_CONTEXT,
        "metr-pair-sol": IN_CONTEXT,
        "metr-pair-oce": IN_CONTEXT,
        "listwise": IN_CONTEXT,
        "mcm": _CHOOSES_TOO,
        "bere": _CHOOSES_TOO,
    }.items()
} | {TEACHER: Kind(_in("ranknet.model"), IN_CONTEXT | Capability.INSERT, "ranker.base")}
TRAINED = {
    "temporalbart": _PLAIN,
    "temporalbart-indexed": _INDEXED,
    "temporalbart-indexed-no-deletion": _INDEXED,
    "pairwise-ssvm": Kind(
        _in("bert_baselines.model", "load_pairwise"), Capability.ORDER, "train.encoder"
    ),
    "pointer": Kind(_in("bert_baselines.model", "load_pointer"), Capability.ORDER, "train.encoder"),
    "haqae": Kind(_in("haqae.model"), Capability.INSERT, "train.encoder"),
    **RANKERS,
    STUDENT: Kind(
        _in("ranknet.student"), Capability.ORDER | Capability.INSERT, "student.base", version=2
    ),
}
PRETRAINED = {
    "gpt2": _GPT2,
    "infilling-gpt2": Kind(partial(_gpt2, wraps=True), _WRITE, "evaluate.gpt2", version=2),
    "gpt2-large": _GPT2._replace(weights="evaluate.gpt2_large"),
}
BASELINES = {
    "random": Baseline(Random, _CHOOSES_TOO | Capability.INSERT),
    "unchanged-input": Baseline(UnchangedInput, _CHOOSES_TOO),
    "majority": Baseline(Majority, Capability.JUDGE_A_PAIR),
    TEXT_ORDER: Baseline(TextOrder, Capability.ORDER_TRIGGERS),
}
KINDS = TRAINED | PRETRAINED


def check_decoding(decoding: str) -> None:
    if decoding not in DECODINGS:
        raise InputError(f"There is no decoding {decoding}: choose from {', '.join(DECODINGS)}.")


def is_baseline(name: str) -> bool:
    """Whether a trained model is there only to be compared with, as the first paper's are."""
    return name not in TRAINED or TRAINED[name].weights == "train.encoder"


def mark_folder(folder: Path, name: str) -> None:
    """Say which model an exported folder holds."""
    (folder / _CARD).write_text(json.dumps({"format": _FORMAT, "model": name}) + "\n")


def is_exported(folder: Path) -> bool:
    """And not a pretrained model from elsewhere."""
    return (folder / _CARD).is_file()


def name_in(folder: Path) -> str:
    card = folder / _CARD
    try:
        name = check_format(json.loads(card.read_text()), _FORMAT, card).get("model")
    except (OSError, json.JSONDecodeError):
        raise InputError(f"{folder} is not a thenwhat model: it has no readable {_CARD}.") from None
    if name not in TRAINED:
        raise InputError(f"{folder} holds a model unknown to this release, {name}.")
    return str(name)
