"""Checkpoints: full weights and Adam moments in safetensors, so any number of ranks can resume."""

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
from training import state
from training.backends import WEIGHTS
from training.engine import Engine
from training.failures import diverged
from training.state import Progress

_MOMENTS = ("exp_avg", "exp_avg_sq")


def gather(engine: Engine, key: str, step: int) -> dict[str, torch.Tensor]:
    """Gather the weights or a moment to rank 0. Every rank must call this."""
    tensors = {}
    for name, parameter in engine.parameters.items():
        tensor = engine.backend.gather(parameter, key)
        # A step's loss is from before its update, so a finite one does not vouch for these.
        if not tensor.sum().isfinite():
            raise diverged(f"{name} is not finite after step {step}")
        if dist.get_rank() == 0:
            tensors[name] = tensor.detach().cpu()
    return tensors


def save(engine: Engine, store: Store, work_dir: str, progress: Progress, keep: int) -> None:
    """Write the state after these steps, its record last, and only then drop older ones."""
    # A name of its own, so that a worker left over from a killed run overwrites nothing.
    folder = f"{work_dir}/{state.name_prefix(progress.step)}{uuid.uuid4().hex[:8]}"
    files = []
    for key in (WEIGHTS, *_MOMENTS):
        if tensors := gather(engine, key, progress.step):
            files += write_folder(store, partial(_write, tensors, key), folder)
        del tensors
    if dist.get_rank() == 0:
        store.create(f"{folder}.json", state.Checkpoint(files={"state": files}, **dict(progress)))
        state.prune(store, work_dir, keep, keep_steps=progress.best_steps()[:1])
    dist.barrier()


def latest(store: Store, work_dir: str) -> state.Checkpoint | None:
    """The latest intact checkpoint. Every rank must call this, and gets the same one."""
    chosen = [state.latest_intact(store, work_dir) if dist.get_rank() == 0 else None]
    dist.broadcast_object_list(chosen)
    return chosen[0]


def restore(engine: Engine, store: Store, saved: state.Checkpoint, any_example: Any) -> None:
    with _fetched(store, saved.files["state"]) as folder:
        _load(engine, folder, WEIGHTS)
        # A step at learning rate 0 spreads ZeRO's master weights to the model.
        engine.step([any_example], lr=0.0)
        for moment in _MOMENTS:
            _load(engine, folder, moment)
        for adam_state in engine.optimizer.state.values():
            adam_state["step"].fill_(saved.step)
        dist.barrier()


def weights_at(store: Store, work_dir: str, step: int) -> dict[str, torch.Tensor] | None:
    """The weights after a step, if an intact checkpoint has them."""
    if (saved := state.intact_at(store, work_dir, step)) is None:
        return None
    files = [file for file in saved.files["state"] if Path(file.path).stem == WEIGHTS]
    with _fetched(store, files) as folder:
        return load_file(folder / f"{WEIGHTS}.safetensors")


@contextmanager
def _fetched(store: Store, files: Sequence[File]) -> Iterator[Path]:
    yield local_folder(store, files)
    for file in files if store.is_remote else []:
        store.local_path(file.path).unlink(missing_ok=True)


def _write(tensors: dict[str, torch.Tensor], key: str, folder: Path) -> None:
    save_file(tensors, folder / f"{key}.safetensors")


def _load(engine: Engine, folder: Path, key: str) -> None:
    with safe_open(folder / f"{key}.safetensors", framework="pt") as tensors:
        for name, parameter in engine.parameters.items():
            engine.backend.assign(parameter, key, tensors.get_tensor(name).to(parameter.device))
