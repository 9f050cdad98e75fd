"""What a training run has saved in its folder of the store. This loads without torch."""

import logging
import re
import shutil
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from storage.records import Manifest, Output, Record
from storage.store import Store


# MERGED What a run has done, step by step, and how far it has come, for another process to follow.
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
    announced = store.try_read(f"{work}/progress.json", _Announcement)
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


_PREFIX, _FINISHED = "step-", "finished.json"
_NAME = re.compile(rf"{_PREFIX}\d{{8}}-[0-9a-f]{{8}}")


class Place(NamedTuple):
    """Where a run writes."""

    store: Store
    work: str  # the folder of its checkpoints
    board: str  # the folder for TensorBoard


class Checkpoint(Output, Progress):
    pass


def name_at(step: int) -> str:
    """How the name of a checkpoint at this step begins."""
    return f"{_PREFIX}{step:08d}-"


def checkpoint_names(store: Store, work: str) -> list[str]:
    """Oldest first."""
    return [name for name in store.names_in(work) if _NAME.fullmatch(name)]


def newest_whole(store: Store, work: str) -> Checkpoint | None:
    """Damaged ones go, so that they do not count among those that are kept."""
    for name in reversed(checkpoint_names(store, work)):
        if found := _whole(store, work, name):
            return found
        logging.getLogger(__name__).warning(
            "The checkpoint %s/%s is corrupt: discarded.", work, name
        )
        store.remove([f"{work}/{name}.json"])
    return None


def whole_at(store: Store, work: str, step: int) -> Checkpoint | None:
    names = (name for name in checkpoint_names(store, work) if name.startswith(name_at(step)))
    return next(filter(None, (_whole(store, work, name) for name in names)), None)


def _whole(store: Store, work: str, name: str) -> Checkpoint | None:
    found = store.try_read(f"{work}/{name}.json", Checkpoint)
    return found if found and not any(map(store.check_file, found.all_files())) else None


def newest_step(store: Store, work: str) -> int:
    return max((int(name.split("-")[1]) for name in checkpoint_names(store, work)), default=0)


def prune(store: Store, work: str, keep: int, spared_steps: Sequence[int]) -> None:
    """Remove the checkpoints before the last few, whole or half written."""
    oldest_kept = f"{work}/{checkpoint_names(store, work)[-keep:][0]}"
    spared = tuple(f"{work}/{name_at(step)}" for step in spared_steps)
    older = (path for path in store.files_under(work) if f"{work}/{_PREFIX}" <= path < oldest_kept)
    store.remove(sorted(path for path in older if not path.startswith(spared)))


def clear(store: Store, work: str) -> None:
    """Remove all but the record of the finished model."""
    store.remove(sorted(store.files_under(work).keys() - {f"{work}/{_FINISHED}"}))
    for emptied in store.local_path(work).glob(f"{_PREFIX}*/"):
        shutil.rmtree(emptied, ignore_errors=True)


def finish(store: Store, work: str, output: Output) -> None:
    store.replace(f"{work}/{_FINISHED}", output)


def unfinish(store: Store, work: str) -> None:
    store.remove([f"{work}/{_FINISHED}"])


def finished(store: Store, work: str) -> Output | None:
    output = store.try_read(f"{work}/{_FINISHED}", Output)
    return output if output and store.has_files(output) else None
