"""Prefect's temporary server, made to outlive a Ctrl-C and to give up when it cannot start."""

import signal
import subprocess
from pathlib import Path

from prefect.server.api.server import SubprocessASGIServer

from storage.filesystems import require_room
from thenwhat.errors import ThenwhatError

# The second is for a port that another process took, and the third has a new database.
_STARTS = 3


class TemporaryServer(SubprocessASGIServer):
    """Prefect keeps one server a process, so its clients use this once it exists."""

    def keep_in(self, home: Path, is_ours: bool) -> None:
        """A database that is ours may be replaced, since the store alone decides what is done."""
        self._home, self._is_ours, self._starts = home, is_ours, 0

    def _run_uvicorn_command(self) -> subprocess.Popen[bytes]:
        """Prefect calls this again, for ever, whenever the server fails to start."""
        self._starts += 1
        if self._starts > 1:
            require_room(self._home)
        if self._starts == _STARTS and self._is_ours:
            for file in self._home.glob("prefect.db*"):
                file.unlink()
        elif self._starts >= _STARTS:
            raise ThenwhatError(f"Prefect's server does not start on the database in {self._home}.")
        # A terminal or Slurm signals every process, and the run has yet to say that it stopped.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
        try:
            return super()._run_uvicorn_command()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def stop(self) -> None:
        if self.server_process:
            self.server_process.kill()
        super().stop()
