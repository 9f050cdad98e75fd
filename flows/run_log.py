"""Every library's chatter goes to the run's log, which the store keeps."""

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from storage import runs
from storage.pulse import repeating, tolerating_faults
from storage.store import Store

_SECONDS_BETWEEN_UPLOADS = 60


def divert_output(store: Store, run_id: str) -> tuple[TextIO, TextIO]:
    """Send all that this process and its children print to the log, until it exits.

    Returns the real standard output and error. The descriptors themselves are moved, because Ray
    and DeepSpeed print from C++ and from other processes, and Prefect prints at exit.
    """
    log = store.local_path(runs.log_path(run_id))
    log.parent.mkdir(parents=True, exist_ok=True)
    real = []
    with log.open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            copy = os.dup(stream.fileno())
            real.append(os.fdopen(copy, "w", 1, encoding=stream.encoding, errors="replace"))
            os.dup2(file.fileno(), stream.fileno())
    atexit.register(_stop_logging)
    return real[0], real[1]


def _stop_logging() -> None:
    """On a full disk, Python's own last flush would fail, and replace the exit code."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def keeping_log(store: Store, run_id: str) -> Iterator[None]:
    """S3 cannot append, so it gets a copy now and then, and at the end."""

    def upload() -> None:
        if store.is_remote:
            path = runs.log_path(run_id)
            store.write(path, store.local_path(path).read_bytes())

    try:
        with repeating(upload, _SECONDS_BETWEEN_UPLOADS):
            yield
    finally:
        with tolerating_faults():
            upload()
