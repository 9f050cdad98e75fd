"""Redirect the libraries' output to the run's log, which the store keeps."""

import atexit
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from storage import runs
from storage.leases import logging_errors, periodically
from storage.store import Store
from thenwhat.errors import InputError
from thenwhat.urls import is_http_url, redact

_UPLOAD_SECONDS = 60


def divert_output(store: Store, run_id: str) -> tuple[TextIO, TextIO]:
    """Send all that this process and its children print to the log, until it exits.

    Returns the real standard output and error. The descriptors themselves are moved, because Ray
    and DeepSpeed print from C++ and from other processes, and Prefect prints at exit.
    """
    _redact_logging()
    log = store.local_path(runs.log_path(run_id))
    log.parent.mkdir(parents=True, exist_ok=True)
    originals = []
    with log.open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            copy = os.dup(stream.fileno())
            originals.append(os.fdopen(copy, "w", 1, encoding=stream.encoding, errors="replace"))
            os.dup2(file.fileno(), stream.fileno())
    atexit.register(_flush_at_exit)
    return originals[0], originals[1]


@contextmanager
def uploading_log(store: Store, run_id: str) -> Iterator[None]:
    """Copy the log to a remote store periodically and at the end, since S3 cannot append."""

    def upload() -> None:
        if store.is_remote:
            path = runs.log_path(run_id)
            store.write(path, store.local_path(path).read_bytes())

    try:
        with periodically(upload, _UPLOAD_SECONDS):
            yield
    finally:
        with logging_errors():
            upload()


class _RedactedRecord(logging.LogRecord):
    """Hides the credentials of the URLs that libraries quote in messages and tracebacks."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.exc_info:
            self.exc_text = redact(logging.Formatter().formatException(self.exc_info))

    def getMessage(self) -> str:
        return redact(super().getMessage())


def _redact_logging() -> None:
    logging.setLogRecordFactory(_RedactedRecord)
    # A client that cannot parse a URL quotes a piece of it, which nothing marks as a password.
    if (url := os.environ.get("PREFECT_API_URL")) and not is_http_url(url):
        raise InputError("PREFECT_API_URL is not an http:// or https:// URL.")


def _flush_at_exit() -> None:
    """Flush before Python does: on a full disk its own flush would replace the exit code."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
