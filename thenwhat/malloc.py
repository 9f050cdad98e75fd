"""What glibc does with freed memory. Under another C library these do nothing."""

import ctypes
from contextlib import suppress

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Otherwise each large tensor goes back to the kernel, which zeroes it again for the next."""
    _call("mallopt", _MMAP_MAX, 0)
    _call("mallopt", _TRIM_THRESHOLD, -1)


def return_freed_memory() -> None:
    """Tensors of ever new sizes leave gigabytes of gaps, which it would hold on to."""
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    with suppress(AttributeError, OSError, TypeError):
        getattr(ctypes.CDLL(None), name)(*arguments)
