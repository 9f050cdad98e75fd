"""A program that prints a pickled list of plain data, from standard input, as JSON Lines.

A pickle loads only whole, and even a short one can exhaust the memory or crash Python. So this
runs as a process of its own, and imports nothing of thenwhat. It exits with the cause of a refusal.
"""

import contextlib
import json
import os
import pickle
import resource
import sys
from typing import NoReturn

_MEMORY_PER_BYTE = 40
_BASE_MEMORY = 500 * 10**6


class _PlainDataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        named = f"{module}.{name}"[:100]
        sys.exit(f"it names {named!a}, and a pickle may hold only plain data")


def main() -> None:
    memory = _BASE_MEMORY + _MEMORY_PER_BYTE * os.fstat(0).st_size
    with contextlib.suppress(ValueError, OSError):  # a lower limit is in force, or this is macOS
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    try:
        os.lseek(0, 0, os.SEEK_SET)
        records = _PlainDataUnpickler(sys.stdin.buffer, encoding="utf-8").load()
    except MemoryError:
        sys.exit("it needs too much memory to load")
    except Exception:
        sys.exit("it is not a pickle, or is corrupt")
    if not isinstance(records, list | tuple):
        sys.exit(f"it holds a {type(records).__name__}, not a list of chains")
    for record in records:
        try:
            print(json.dumps(record, skipkeys=True, default=lambda value: None))
        except (ValueError, RecursionError):
            print("null")


if __name__ == "__main__":
    main()
