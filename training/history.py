"""The loss and rate of each step, and how far a run has come, for another process to follow."""

from typing import NamedTuple

from storage.records import Record
from storage.store import Store


class Step(NamedTuple):
    step: int
    loss: float
    rate: float
    seconds: float


class _Progress(Record):
    step: int


def announce(store: Store, work: str, step: int) -> None:
    store.replace(f"{work}/progress.json", _Progress(step=step))


def steps_taken(store: Store, work: str) -> int:
    progress = store.read_if_whole(f"{work}/progress.json", _Progress)
    return progress.step if progress else 0
