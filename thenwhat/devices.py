"""The GPUs that torch can use. Ray also counts Apple's, hidden ones, and cards with no driver."""

import json
import os
import subprocess
import sys
from functools import cache
from importlib import metadata


@cache
def usable_gpus() -> list[str]:
    """Their entries for `CUDA_VISIBLE_DEVICES`.

    Another process tries them, since a CUDA context holds memory for as long as its process lives.
    """
    if metadata.version("torch").endswith("+cpu"):
        return []
    probe = subprocess.run([sys.executable, "-P", __file__], capture_output=True, text=True)
    indices = json.loads(probe.stdout.splitlines()[-1]) if probe.returncode == 0 else []
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [visible.split(",")[index].strip() if visible else str(index) for index in indices]


def trains_on_gpu() -> bool:
    import torch

    return torch.cuda.is_available() and os.environ.get("DS_ACCELERATOR") != "cpu"


def disable_cudnn_attention() -> None:
    """cuDNN's attention plans anew for each shape, and nearly every batch here has its own."""
    import torch

    torch.backends.cuda.enable_cudnn_sdp(False)


def _computes(index: int) -> bool:
    import torch

    try:
        return torch.ones(2, device=f"cuda:{index}").sum().item() == 2
    except RuntimeError:
        return False


def _working_indices() -> list[int]:
    import torch

    return [index for index in range(torch.cuda.device_count()) if _computes(index)]


if __name__ == "__main__":
    print(json.dumps(_working_indices()))
