"""Prefect for a command: on the user's server if there is one, and else on a temporary one."""

import atexit
import contextlib
import importlib
import os

_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


def disable_telemetry() -> None:
    """Call this before Prefect is imported, which is when it reads its settings."""
    os.environ.update(_NO_TELEMETRY)


def start_prefect() -> None:
    """Point Prefect at a server. This too must come before its import."""
    disable_telemetry()
    # Child processes would otherwise import from the user's folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    if os.environ.get("PREFECT_API_URL"):
        return
    from flows.temporary_server import temporary_server

    until_exit = contextlib.ExitStack()
    # Registered first, so it runs after Prefect's own handlers have sent their last logs.
    atexit.register(until_exit.close)
    until_exit.enter_context(temporary_server(while_starting=_import_client))


def _import_client(settings: dict[str, str]) -> None:
    """The client takes seconds to import, which it can spend while the server starts."""
    os.environ.update(settings)
    importlib.import_module("prefect.main")
