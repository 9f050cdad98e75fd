"""Prefect for a command: on the user's server if there is one, and else on a temporary one."""

import atexit
import os
from pathlib import Path

from filelock import FileLock

from storage.store import Store
from tasks.orphans import end_with_this_process

_CALL_NOBODY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


def start_prefect(store: Store) -> None:
    """Call this before Prefect is imported."""
    os.environ.update(_CALL_NOBODY)
    # Child processes would otherwise import from the user's folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    if os.environ.get("PREFECT_API_URL"):
        return
    ours = store.local_path("prefect")
    home = Path(os.environ.setdefault("PREFECT_HOME", str(ours))).expanduser()
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", "true")
    # A first start builds a database, which on a busy machine outlasts the default.
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "180")
    from prefect import get_client

    from flows.temporary_server import TemporaryServer

    TemporaryServer().keep_in(home, is_ours=home == ours)
    # Two runs must not both build it.
    with FileLock(home / "start.lock"), get_client(sync_client=True) as client:
        client.hello()
    atexit.register(end_with_this_process("uvicorn"))
