"""Checkpoints: whole weights and Adam moments in safetensors, so any number of ranks can resume."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from storage.folders import local_folder, write_folder
from storage.records import File
from storage.store import Store
from training import state as saved
from training.backends import WEIGHTS
from training.engine import Engine
from training.failures import diverged
from training.state import Progress

_MOMENTS = ("exp_avg", "exp_avg_sq")


def gather(engine: Engine, part: str, step: int) -> dict[str, torch.Tensor]:
    """Every rank must call this; rank 0 gets the whole tensors, and the others nothing."""
    tensors = {}
    for name, parameter in engine.parameters.items():
        whole = engine.learner.whole(parameter, part)
        # A step's loss is from before its update, so a finite one does not vouch for these.
        if not whole.sum().isfinite():
            raise diverged(f"{name} is not finite after step {step}")
        if dist.get_rank() == 0:
            tensors[name] = whole.detach().cpu()
    return tensors


def save(engine: Engine, store: Store, work: str, progress: Progress, keep: int) -> None:
    """Write the state after these steps, its record last, and only then drop older ones."""
    # A name of its own, so that a worker left over from a killed run overwrites nothing.
    folder = f"{work}/{saved.name_at(progress.step)}{uuid.uuid4().hex[:8]}"
    files = []
    for part in (WEIGHTS, *_MOMENTS):
        if tensors := gather(engine, part, progress.step):
            files += write_folder(store, partial(_write, tensors, part), folder)
        del tensors
    if dist.get_rank() == 0:
        store.create(f"{folder}.json", saved.Checkpoint(files={"state": files}, **dict(progress)))
        saved.prune(store, work, keep, spared_steps=progress.best_first()[:1])
    dist.barrier()


def newest(store: Store, work: str) -> saved.Checkpoint | None:
    """Every rank must call this, and gets the same one."""
    chosen = [saved.newest_whole(store, work) if dist.get_rank() == 0 else None]
    dist.broadcast_object_list(chosen)
    return chosen[0]


def restore(engine: Engine, store: Store, found: saved.Checkpoint, any_example: Any) -> None:
    with _fetched(store, found.files["state"]) as folder:
        _load(engine, folder, WEIGHTS)
        # A step at rate 0 spreads ZeRO's master weights to the model.
        engine.step([any_example], rate=0.0)
        for moment in _MOMENTS:
            _load(engine, folder, moment)
        for state in engine.adam.state.values():
            state["step"].fill_(found.step)
        dist.barrier()


def weights_at(store: Store, work: str, step: int) -> dict[str, torch.Tensor] | None:
    """None, unless a whole checkpoint has them."""
    if (found := saved.whole_at(store, work, step)) is None:
        return None
    files = [file for file in found.files["state"] if Path(file.path).stem == WEIGHTS]
    with _fetched(store, files) as folder:
        return load_file(folder / f"{WEIGHTS}.safetensors")


@contextmanager
def _fetched(store: Store, files: Sequence[File]) -> Iterator[Path]:
    yield local_folder(store, files)
    for file in files if store.is_remote else []:
        store.local_path(file.path).unlink(missing_ok=True)


def _write(tensors: dict[str, torch.Tensor], part: str, folder: Path) -> None:
    save_file(tensors, folder / f"{part}.safetensors")


def _load(engine: Engine, folder: Path, part: str) -> None:
    with safe_open(folder / f"{part}.safetensors", framework="pt") as tensors:
        for name, parameter in engine.parameters.items():
            engine.learner.set_whole(parameter, part, tensors.get_tensor(name).to(parameter.device))
