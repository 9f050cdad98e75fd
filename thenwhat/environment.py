"""What thenwhat takes from the process's environment, and what it sets there."""

import os


def cache_home() -> str:
    return os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")


def disable_hub_kernels() -> None:
    """On CUDA, transformers would otherwise download code from the model hub and run it."""
    os.environ.setdefault("USE_HUB_KERNELS", "NO")
