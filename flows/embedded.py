"""Prefect without a server, and every library's chatter in a log file."""

import os
import sys
from pathlib import Path
from typing import TextIO

from storage.store import Store

_CALL_NOBODY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


def configure_prefect(store: Store) -> None:
    """Call this before Prefect is imported. With `PREFECT_API_URL` set, that server is used."""
    os.environ.update(_CALL_NOBODY)
    # Child processes would otherwise import from the user's folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    if not os.environ.get("PREFECT_API_URL"):
        os.environ.setdefault("PREFECT_HOME", store.path("prefect"))
        os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", "true")
        # A first start builds a database, which on a busy machine outlasts the default.
        os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "180")


def divert_output(log: Path) -> tuple[TextIO, TextIO]:
    """Send all that this process and its children print to `log`, until it exits.

    Returns the real standard output and error. The descriptors themselves are moved, because Ray
    and DeepSpeed print from C++ and from other processes, and Prefect prints at exit.
    """
    log.parent.mkdir(parents=True, exist_ok=True)
    real = []
    with log.open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            copy = os.dup(stream.fileno())
            real.append(os.fdopen(copy, "w", 1, encoding=stream.encoding, errors="replace"))
            os.dup2(file.fileno(), stream.fileno())
    return real[0], real[1]
