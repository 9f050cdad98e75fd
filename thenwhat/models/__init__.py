"""Models by name. To add one, write it and give it a line in `TRAINED` or `BASELINES`."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from thenwhat.errors import InputError
from thenwhat.formats import check_format
from thenwhat.models.baselines import RandomOrder, UnchangedInput
from thenwhat.models.protocols import Orderer

DECODINGS = ("pairs", "choices", "beam", "exact", "generate")
_FORMAT = 1
_CARD = "thenwhat.json"


def _temporalbart(folder: Path, decoding: str, beams: int, indexed: bool) -> Orderer:
    from thenwhat.models import searches
    from thenwhat.models.by_pairs import ByPairs
    from thenwhat.models.temporalbart import TemporalBart, load_parts

    parts = load_parts(folder, indexed)
    if decoding == "generate":
        from thenwhat.models.generation import Generating

        return Generating(parts, beams)
    if decoding == "pairs" and indexed:
        return ByPairs(parts)
    by_name = {"choices": searches.by_choices, "exact": searches.exactly}
    return TemporalBart(parts, by_name.get(decoding, searches.by_text), beams)


TRAINED: dict[str, Callable[[Path, str, int], Orderer]] = {
    "temporalbart": partial(_temporalbart, indexed=False),
    "temporalbart-indexed": partial(_temporalbart, indexed=True),
}
BASELINES: dict[str, Callable[[], Orderer]] = {
    "random": RandomOrder,
    "unchanged-input": UnchangedInput,
}


def mark_folder(folder: Path, name: str) -> None:
    """Say which model an exported folder holds."""
    (folder / _CARD).write_text(json.dumps({"format": _FORMAT, "model": name}) + "\n")


def load_folder(folder: Path, decoding: str = "pairs", beams: int = 4) -> Orderer:
    if decoding not in DECODINGS:
        raise InputError(f"There is no decoding {decoding}: choose from {', '.join(DECODINGS)}.")
    card = folder / _CARD
    try:
        name = check_format(json.loads(card.read_text()), _FORMAT, card).get("model")
    except (OSError, json.JSONDecodeError):
        raise InputError(f"{folder} is not a thenwhat model: it has no readable {_CARD}.") from None
    if name not in TRAINED:
        raise InputError(f"{folder} holds a model unknown to this release, {name}.")
    return TRAINED[name](folder, decoding, beams)
