"""What a model's folder says of the model: its kind, its decoding, its training and its scores."""

import json
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ValidationError

from thenwhat.config import one_of
from thenwhat.errors import InputError, check_format
from thenwhat.models.temporalbart import DECODINGS

RECORD_FILE, SCORES_FILE, ADAPTER_FILE = "thenwhat.json", "scores.json", "adapter.json"
_FORMAT = 1
_Parsed = TypeVar("_Parsed", bound=BaseModel)


class ModelRecord(BaseModel, frozen=True):
    """`thenwhat.json`. Inside a store it says little, since the manifest has the rest."""

    model: str  # the name of its spec
    decoding: Annotated[str, one_of(DECODINGS)] | None = None  # the one that suits it
    budget: str | None = None  # its training, in words
    checked: list[str] = []  # the datasets whose stories were kept out of its training
    in_domain: list[str] = []  # the origins of the benchmarks that its text shares
    base: str | None = None  # what it was fine-tuned from
    revision: str | None = None  # the base's commit on the hub, or else its digest
    pretrained: str | None = None  # the hub model that its line of bases began with, as ID@COMMIT
    shipped: str | None = None  # the shipped model that it is or derives from, which is owed credit
    data: dict[str, int] = {}  # its dataset's counts
    settings: dict[str, int | float] = {}

    def write(self, folder: Path) -> None:
        values = {"format": _FORMAT, **self.model_dump(exclude_defaults=True)}
        (folder / RECORD_FILE).write_text(json.dumps(values) + "\n")


class Score(BaseModel, frozen=True):
    """A percentage with its 95% interval. The fields are those of the view `scores`."""

    benchmark: str
    subset: str
    metric: str
    value: float
    low: float
    high: float
    n: int
    chance: float | None = None
    setting: str
    unchecked: bool = False
    decoding: str | None = None


class Scores(BaseModel, frozen=True):
    """`scores.json`, which is no part of the model: measuring it changes no digest."""

    scores: list[Score] = []
    note: str | None = None  # if they were measured on other weights than these

    def write(self, folder: Path) -> None:
        values = {"format": _FORMAT, **self.model_dump()}
        (folder / SCORES_FILE).write_text(json.dumps(values, indent=1) + "\n")


def read_record(folder: Path) -> ModelRecord:
    try:
        values = _read(folder / RECORD_FILE)
    except OSError:
        raise InputError(
            f"{folder} is not a thenwhat model: it has no readable {RECORD_FILE}."
        ) from None
    if (folder / ADAPTER_FILE).is_file():  # which names its base, and may hold more of the record
        adapter = _read(folder / ADAPTER_FILE)
        pretrained = f"{adapter.get('base')}@{adapter.get('revision')}"
        values = adapter | values | {"pretrained": pretrained}
    return _validated(ModelRecord, values, folder / RECORD_FILE)


def read_scores(folder: Path) -> Scores:
    path = folder / SCORES_FILE
    return _validated(Scores, _read(path), path) if path.is_file() else Scores()


def _read(path: Path) -> dict[str, Any]:
    try:
        values = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise InputError(f"{path} is damaged: it is not a JSON object.")
    return check_format(values, _FORMAT, path)


def _validated(kind: type[_Parsed], values: dict[str, Any], path: Path) -> _Parsed:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path} is damaged ({first['loc'][0]}: {first['msg']}).") from None
