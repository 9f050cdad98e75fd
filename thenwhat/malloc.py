"""Control what glibc does with freed memory. Under another C library these do nothing."""

import ctypes
from contextlib import suppress

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Reuse freed blocks, where the kernel would zero fresh pages for each large tensor."""
    _call("mallopt", _MMAP_MAX, 0)
    _call("mallopt", _TRIM_THRESHOLD, -1)


def return_freed_memory() -> None:
    """Give freed blocks back, since tensors of varying sizes fragment gigabytes of the heap."""
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    with suppress(AttributeError, OSError, TypeError):
        getattr(ctypes.CDLL(None), name)(*arguments)
