"""The devices that torch can use. Ray also counts Apple's GPU, hidden ones, and driverless ones."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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


def why_unusable(device: str) -> str | None:
    """Why torch cannot compute on a device here, or None if it can."""
    if device == "cpu":
        return None
    import torch

    try:
        torch.ones(2, device=device).sum().item()
    except Exception as error:  # each back end raises its own kind
        return str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".") or repr(error)
    return None


@contextmanager
def on_device(device: str | None) -> Iterator[None]:
    """Make tensors on this device, for models that follow torch's default. None changes nothing."""
    if device is None or (device == "cpu" and not sys.modules.get("torch")):
        yield
        return
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    with ExitStack() as stack:
        if torch.device(device) != torch.get_default_device():
            stack.enter_context(torch.device(device))
        if torch.device(device).type == "cuda":  # see `disable_cudnn_attention`
            kernels = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
            stack.enter_context(sdpa_kernel(kernels))
        yield


def _working_indices() -> list[int]:
    import torch

    return [i for i in range(torch.cuda.device_count()) if not why_unusable(f"cuda:{i}")]


if __name__ == "__main__":
    print(json.dumps(_working_indices()))
