"""Checkpoints: whole weights and Adam moments in safetensors, so any number of ranks can resume."""

import json
import shutil
from pathlib import Path

import torch
import torch.distributed as dist
from deepspeed import utils as zero
from safetensors import safe_open
from safetensors.torch import save_file

from thenwhat.formats import check_format
from training.engine import Engine

_FORMAT = 1
_MOMENTS = ("exp_avg", "exp_avg_sq")
_MARKER = "checkpoint.json"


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


def save(engine: Engine, root: Path, step: int) -> None:
    """Write the state after `step` steps, its marker last, and only then drop older ones."""
    folder = root / f"step-{step:08d}"
    folder.mkdir(parents=True, exist_ok=True)
    for part in ("weights", *_MOMENTS):
        if tensors := gather(engine, part):
            save_file(tensors, folder / f"{part}.safetensors")
    if dist.get_rank() == 0:
        unfinished = folder / f"{_MARKER}.partial"
        unfinished.write_text(json.dumps({"format": _FORMAT, "step": step}))
        unfinished.replace(folder / _MARKER)
        for other in set(root.glob("step-*")) - {folder}:
            shutil.rmtree(other)
    dist.barrier()


def restore(engine: Engine, root: Path) -> int:
    """Load the newest whole checkpoint, if there is one. Returns the steps already taken."""
    marker = max(root.glob(f"step-*/{_MARKER}"), default=None)
    if marker is None:
        return 0
    step: int = check_format(json.loads(marker.read_text()), _FORMAT, marker)["step"]
    _load(engine, marker.parent, "weights")
    # A step at rate 0 spreads ZeRO's master weights to the model, and gives Adam a state to fill.
    engine.step([0], rate=0.0)
    for moment in _MOMENTS:
        _load(engine, marker.parent, moment)
    for state in engine.adam.state.values():
        state["step"].fill_(step)
    return step


def _load(engine: Engine, folder: Path, part: str) -> None:
    with safe_open(folder / f"{part}.safetensors", framework="pt") as tensors:
        for name, parameter in engine.parameters.items():
            whole = tensors.get_tensor(name).to(parameter.device)
            if part == "weights":
                zero.safe_set_full_fp32_param(parameter, whole)
            else:
                zero.safe_set_full_optimizer_state(parameter, whole, part)
