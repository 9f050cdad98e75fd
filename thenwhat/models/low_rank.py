"""Cut a TemporalBART's difference from its base to a low rank, in the form `adapters` reads."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file

from thenwhat.errors import InputError
from thenwhat.models import hub
from thenwhat.models.adapters import AdapterConfig, base_tensor
from thenwhat.models.files import ADAPTER_WEIGHTS
from thenwhat.nn.quantization import quantize_rows
from thenwhat.nn.serialization import WEIGHTS_FILE

_POWER_ITERATIONS = 6


def write_adapter(weights: Path, base: hub.HubModel, rank: int, folder: Path) -> float:
    """Write the adapter's own files. Return the share of the squared difference that it keeps."""
    base_file = hub.download_weights(base, WEIGHTS_FILE)
    stored: dict[str, NDArray[Any]] = {}
    kept = total = 0.0
    with safe_open(weights, "np") as model, safe_open(base_file, "np") as pretrained:
        for name in model.keys():  # noqa: SIM118
            tensor = model.get_tensor(name)
            if tensor.ndim < 2 or min(tensor.shape) <= rank:
                stored[name] = tensor.astype(np.float16)
                continue
            before = base_tensor(pretrained, name)
            if before is None or before.shape != tensor[: len(before)].shape:
                raise InputError(f"{base.repository} is not this model's base: {name} differs.")
            difference = tensor[: len(before)] - before.astype(np.float32)
            up, down = _factors(difference, rank)
            kept += float(np.square(up).sum())
            total += float(np.square(difference).sum())
            for key, factor in ((f"{name}:up", up), (f"{name}:down", down)):
                stored[key], stored[f"{key}_scale"] = quantize_rows(factor)
            stored[f"{name}:new_rows"] = tensor[len(before) :].astype(np.float16)
    save_file(stored, folder / ADAPTER_WEIGHTS)
    commit = base_file.parent.name
    AdapterConfig(base.repository, commit, base_file.stat().st_size).write(folder)
    return kept / total if total else 1.0


def _factors(matrix: NDArray[Any], rank: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """`up` and `down` such that `up.T @ down` is near it. The rows of `down` are orthonormal."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        oversampled = min(2 * rank, *matrix.shape)
        left, values, right = torch.svd_lowrank(
            torch.from_numpy(matrix), oversampled, _POWER_ITERATIONS
        )
    return (left * values).T[:rank].numpy(), right.T[:rank].numpy()
