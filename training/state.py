"""A training run's records in the store: its history, checkpoints and result. Needs no torch."""

import logging
import re
import shutil
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from storage.records import Manifest, Output, Record
from storage.store import Store

_PREFIX, _FINISHED = "step-", "finished.json"
_NAME = re.compile(rf"{_PREFIX}\d{{8}}-[0-9a-f]{{8}}")


class Step(NamedTuple):
    step: int
    loss: float
    rate: float  # the learning rate
    seconds: float


class Progress(Record):
    history: list[Step] = []
    validations: dict[int, float] = {}  # by step, from 0 to 100

    @property
    def step(self) -> int:
        return len(self.history)

    def best_steps(self) -> list[int]:
        """The validated steps, the best first. A tie goes to the later."""
        return sorted(
            self.validations, key=lambda step: (self.validations[step], step), reverse=True
        )


class RunPaths(NamedTuple):
    """Where a run writes."""

    store: Store
    work_dir: str  # for its checkpoints
    log_dir: str  # for TensorBoard


class Checkpoint(Output, Progress):
    """The record of a checkpoint: its files, and the progress up to it."""


class _CurrentStep(Record):
    step: int


def write_current_step(store: Store, work_dir: str, step: int) -> None:
    """Publish the step, for the driver to show."""
    store.replace(f"{work_dir}/progress.json", _CurrentStep(step=step))


def current_step(store: Store, work_dir: str) -> int:
    current = store.try_read(f"{work_dir}/progress.json", _CurrentStep)
    return current.step if current else 0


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


def name_prefix(step: int) -> str:
    """How the name of a checkpoint at this step begins."""
    return f"{_PREFIX}{step:08d}-"


def checkpoint_names(store: Store, work_dir: str) -> list[str]:
    """The run's checkpoints, the oldest first."""
    return [name for name in store.names_in(work_dir) if _NAME.fullmatch(name)]


def latest_intact(store: Store, work_dir: str) -> Checkpoint | None:
    """The latest intact checkpoint. Corrupt ones are removed, so as not to count as kept."""
    for name in reversed(checkpoint_names(store, work_dir)):
        if checkpoint := _load_if_intact(store, work_dir, name):
            return checkpoint
        logging.getLogger(__name__).warning(
            "The checkpoint %s/%s is corrupt: discarded.", work_dir, name
        )
        store.remove([f"{work_dir}/{name}.json"])
    return None


def intact_at(store: Store, work_dir: str, step: int) -> Checkpoint | None:
    names = (
        name for name in checkpoint_names(store, work_dir) if name.startswith(name_prefix(step))
    )
    return next(filter(None, (_load_if_intact(store, work_dir, name) for name in names)), None)


def _load_if_intact(store: Store, work_dir: str, name: str) -> Checkpoint | None:
    checkpoint = store.try_read(f"{work_dir}/{name}.json", Checkpoint)
    return (
        checkpoint
        if checkpoint and not any(map(store.check_file, checkpoint.all_files()))
        else None
    )


def latest_step(store: Store, work_dir: str) -> int:
    return max((int(name.split("-")[1]) for name in checkpoint_names(store, work_dir)), default=0)


def prune(store: Store, work_dir: str, keep: int, keep_steps: Sequence[int]) -> None:
    """Remove the checkpoints before the last few, complete or not."""
    oldest_kept = f"{work_dir}/{checkpoint_names(store, work_dir)[-keep:][0]}"
    kept = tuple(f"{work_dir}/{name_prefix(step)}" for step in keep_steps)
    older = (
        path
        for path in store.files_under(work_dir)
        if f"{work_dir}/{_PREFIX}" <= path < oldest_kept
    )
    store.remove(sorted(path for path in older if not path.startswith(kept)))


def clear(store: Store, work_dir: str) -> None:
    """Remove all but the record of the finished model."""
    store.remove(sorted(store.files_under(work_dir).keys() - {f"{work_dir}/{_FINISHED}"}))
    for emptied in store.local_path(work_dir).glob(f"{_PREFIX}*/"):
        shutil.rmtree(emptied, ignore_errors=True)


def mark_finished(store: Store, work_dir: str, output: Output) -> None:
    store.replace(f"{work_dir}/{_FINISHED}", output)


def unmark_finished(store: Store, work_dir: str) -> None:
    store.remove([f"{work_dir}/{_FINISHED}"])


def finished(store: Store, work_dir: str) -> Output | None:
    output = store.try_read(f"{work_dir}/{_FINISHED}", Output)
    return output if output and store.has_files(output) else None
