"""A Prefect server for one command: on loopback, behind a secret, with a database on local disk."""

import contextlib
import gzip
import os
import secrets
import socket
import sqlite3
import subprocess
import sys
import zlib
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path

import httpx
from filelock import FileLock

from storage.filesystems import require_free_space
from tasks.runtime.orphans import WORKDIR, watched_folder
from thenwhat.environment import cache_home
from thenwhat.errors import ThenwhatError

_START_TIMEOUT_SECONDS = 180
_DATABASE = "prefect.db"
_Callback = Callable[[dict[str, str]], None]
# A terminal or Slurm signals every process, and the run has yet to report that it stopped.
_SERVE = """
import gc, signal, socket, sys

signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
gc.disable()  # an import makes many objects and little garbage
import uvicorn
from prefect.server.api.server import create_app

config = uvicorn.Config(create_app(ephemeral=True), log_level="error", lifespan="on")
gc.freeze()
gc.enable()
uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
"""


@contextlib.contextmanager
def temporary_server(while_starting: _Callback = lambda settings: None) -> Iterator[dict[str, str]]:
    """Run a server, and yield the environment variables that point a client at it.

    `while_starting` gets them seconds earlier, and must not call the server yet.
    """
    with watched_folder() as folder:
        if configured_home := os.environ.get("PREFECT_HOME"):
            home = Path(configured_home).expanduser().absolute()
            with FileLock(home / "start.lock"):  # two runs must not both migrate its database
                server, settings = _start(home, folder / WORKDIR, while_starting)
        else:
            is_migrated = _restore_template(folder / _DATABASE)
            server, settings = _start(folder, folder / WORKDIR, while_starting)
            if not is_migrated:
                _save_template(folder / _DATABASE)
        try:
            yield settings
        finally:
            server.kill()
            server.wait()


def _start(
    home: Path, workdir: Path, while_starting: _Callback
) -> tuple[subprocess.Popen[bytes], dict[str, str]]:
    secret = f"thenwhat:{secrets.token_hex()}"
    # The server inherits a bound socket, so no other process can take the port and the secret.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server_settings = {
            "PREFECT_HOME": str(home),
            "PREFECT_SERVER_API_AUTH_STRING": secret,
            "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": origin,
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",  # slow, and a command uses none
        }
        server = subprocess.Popen(
            [sys.executable, "-c", _SERVE, str(listener.fileno())],
            cwd=workdir,
            env=os.environ | server_settings,
            stdin=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
        )
    settings = {
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": f"{origin}/api",
        "PREFECT_API_AUTH_STRING": secret,
    }
    while_starting(settings)
    try:
        # This waits in the socket's backlog until the server is up, or is reset if it exits.
        health = httpx.get(f"{origin}/api/health", timeout=_START_TIMEOUT_SECONDS, trust_env=False)
        health.raise_for_status()
    except httpx.HTTPError as error:
        server.kill()
        server.wait()
        require_free_space(home)
        raise ThenwhatError(
            f"Prefect's server does not start on the database in {home}."
        ) from error
    return server, settings


def _template() -> Path:
    """A cached empty database, which saves each start Prefect's migrations."""
    return Path(cache_home(), "thenwhat", f"prefect-{metadata.version('prefect')}.db.gz")


def _restore_template(database: Path) -> bool:
    try:
        content = gzip.decompress(_template().read_bytes())
    except (OSError, EOFError, zlib.error):  # gzip's checksum catches a corrupt or partial one
        return False
    return database.write_bytes(content) > 0


def _save_template(database: Path) -> None:
    snapshot = database.with_name("template.db")
    # A read-only or full cache only makes the next start slower.
    with contextlib.suppress(OSError, sqlite3.Error):
        with contextlib.closing(sqlite3.connect(f"{database.as_uri()}?mode=rw", uri=True)) as live:
            live.execute("VACUUM INTO ?", [str(snapshot)])
        _template().parent.mkdir(parents=True, exist_ok=True)
        _template().write_bytes(gzip.compress(snapshot.read_bytes()))
