"""What a run has done, step by step, and how far it has come, for another process to follow."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from storage.records import Manifest, Record
from storage.store import Store


class Step(NamedTuple):
    step: int
    loss: float
    rate: float
    seconds: float


class Progress(Record):
    history: list[Step] = []
    validations: dict[int, float] = {}  # by step, from 0 to 100

    @property
    def step(self) -> int:
        return len(self.history)

    def best_first(self) -> list[int]:
        """The validated steps. Of two as good, the later is the better."""
        return sorted(self.validations, key=lambda at: (self.validations[at], at), reverse=True)


class _Announcement(Record):
    step: int


def announce(store: Store, work: str, step: int) -> None:
    store.replace(f"{work}/progress.json", _Announcement(step=step))


def steps_taken(store: Store, work: str) -> int:
    announced = store.read_if_whole(f"{work}/progress.json", _Announcement)
    return announced.step if announced else 0


def curve(store: Store, model: Manifest) -> Iterator[dict[str, Any]]:
    """A row for each step of a finished model's training."""
    validations = model.details.get("validations", {})
    kept = model.details.get("kept_step", model.config["steps"])
    for step in (Step(**row) for row in store.read_rows(model.files["history"])):
        yield {
            **step._asdict(),
            "examples_per_second": model.config["batch_size"] / step.seconds,
            "validation": validations.get(str(step.step)),
            "kept": step.step == kept,
        }
