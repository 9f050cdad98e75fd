"""A command's file, which may be standard input or a pipe."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from thenwhat.errors import InputError


@contextmanager
def as_path(file: str) -> Iterator[Path]:
    """Readers look at a file more than once, so what comes through a pipe is put in one."""
    path = Path(file).expanduser()
    if file != "-" and path.is_file():
        yield path
    elif file != "-" and (path.is_dir() or not path.exists()):
        raise InputError(f"There is no file {file}.")
    else:
        with tempfile.NamedTemporaryFile() as copy:
            with sys.stdin.buffer if file == "-" else path.open("rb") as source:
                shutil.copyfileobj(source, copy)
            copy.flush()
            yield Path(copy.name)
