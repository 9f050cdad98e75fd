"""Checkpoints: whole weights and Adam moments in safetensors, so any number of ranks can resume."""

import uuid
from functools import partial
from pathlib import Path

import torch
import torch.distributed as dist
from deepspeed import utils as zero
from safetensors import safe_open
from safetensors.torch import save_file

from storage.folders import local_folder, write_folder
from storage.store import Store
from training import saved
from training.engine import Engine
from training.history import Step

_MOMENTS = ("exp_avg", "exp_avg_sq")


def gather(engine: Engine, part: str = "weights") -> dict[str, torch.Tensor]:
    """Every rank must call this; rank 0 gets the whole tensors, and the others nothing."""
    tensors = {}
    for name, parameter in engine.parameters.items():
        if part == "weights":
            whole = zero.safe_get_full_fp32_param(parameter)
        else:
            whole = zero.safe_get_full_optimizer_state(parameter, part)
        if dist.get_rank() == 0:
            tensors[name] = whole.detach().to("cpu", copy=True)
    return tensors


def save(engine: Engine, store: Store, work: str, history: list[Step], keep: int) -> None:
    """Write the state after these steps, its record last, and only then drop older ones."""
    # A name of its own, so that a worker left over from a killed run overwrites nothing.
    folder = f"{work}/step-{len(history):08d}-{uuid.uuid4().hex[:8]}"
    files = []
    for part in ("weights", *_MOMENTS):
        if tensors := gather(engine, part):
            files += write_folder(store, partial(_write, tensors, part), folder)
    if dist.get_rank() == 0:
        store.create(f"{folder}.json", saved.Checkpoint(files={"state": files}, history=history))
        saved.prune(store, work, keep)
    dist.barrier()


def restore(engine: Engine, store: Store, work: str) -> list[Step]:
    """Load the newest whole checkpoint, if there is one. Returns the steps already taken."""
    chosen = [saved.newest_whole(store, work) if dist.get_rank() == 0 else None]
    dist.broadcast_object_list(chosen)
    if (found := chosen[0]) is None:
        return []
    folder = local_folder(store, found.files["state"])
    _load(engine, folder, "weights")
    # A step at rate 0 spreads ZeRO's master weights to the model, and gives Adam a state to fill.
    engine.step([0], rate=0.0)
    for moment in _MOMENTS:
        _load(engine, folder, moment)
    for state in engine.adam.state.values():
        state["step"].fill_(len(found.history))
    dist.barrier()
    if store.is_remote:
        for file in found.files["state"]:
            store.local_path(file.path).unlink(missing_ok=True)
    return found.history


def _write(tensors: dict[str, torch.Tensor], part: str, folder: Path) -> None:
    save_file(tensors, folder / f"{part}.safetensors")


def _load(engine: Engine, folder: Path, part: str) -> None:
    with safe_open(folder / f"{part}.safetensors", framework="pt") as tensors:
        for name, parameter in engine.parameters.items():
            whole = tensors.get_tensor(name).to(parameter.device)
            if part == "weights":
                zero.safe_set_full_fp32_param(parameter, whole)
            else:
                zero.safe_set_full_optimizer_state(parameter, whole, part)
