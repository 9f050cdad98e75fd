"""The record of a sweep. It holds its points' scores itself, so it outlives their artifacts."""

import re
from typing import Any, Literal

from pydantic import BaseModel

from storage import leases, migrations
from storage.records import Record, Redacted
from storage.store import CorruptArtifactError, Store
from thenwhat.errors import InputError

CORPUS = "corpus"  # among a point's settings, beside the config keys
VALID_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


class Point(BaseModel):
    """One run of the pipeline."""

    settings: dict[str, Any]  # every key that decides a result, varied or not
    varied: list[str] = []
    state: Literal["done", "paused", "failed"] = "done"
    run: str | None = None
    error: Redacted | None = None
    version: str | None = None
    inputs: str | None = None  # a digest of what the settings only name: corpus, benchmarks, base
    training_chains: int | None = None  # as drawn, which may be fewer than were asked for
    scores: list[dict[str, Any]] = []


class Sweep(Record):
    name: str
    points: list[Point] = []


def record_path(name: str) -> str:
    return f"sweeps/{name}.json"


def check_name(name: str) -> None:
    if not VALID_NAME.fullmatch(name):
        raise InputError(
            f"A sweep cannot be named {name!r}: use up to 64 letters, digits, dots, dashes and "
            "underscores, and begin with a letter or digit."
        )


def find(store: Store, name: str) -> Sweep:
    """Read a sweep. One that has not begun has no points."""
    try:
        return store.read(record_path(name), Sweep) or Sweep(name=name)
    except CorruptArtifactError as error:
        raise _corrupt(error) from None


def load_all(store: Store) -> list[Sweep]:
    try:
        return store.records_in("sweeps", Sweep, lambda sweep: sweep.name)
    except CorruptArtifactError as error:
        raise _corrupt(error) from None


def add(store: Store, name: str, point: Point) -> None:
    """Record a point. It replaces one with the same settings, unless that would lose scores."""
    check_name(name)
    point = point.model_copy(update={"settings": migrations.with_implied_settings(point.settings)})
    with leases.hold(store, f"sweep-{name}"):
        sweep = find(store, name)
        settings = [recorded.settings for recorded in sweep.points]
        if point.settings in settings:
            index = settings.index(point.settings)
            if point.state == "done" or sweep.points[index].state != "done":
                sweep.points[index] = point
        else:
            sweep.points.append(point)
        store.replace(record_path(name), sweep)


def _corrupt(error: CorruptArtifactError) -> InputError:
    return InputError(f"{error.args[0]} is damaged: delete it, and run that sweep again.")
