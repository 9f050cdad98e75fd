"""A private folder for Prefect's or Ray's processes, which does not outlive this process."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

# The working directory of the processes. It holds nothing that they could import.
WORKDIR = "cwd"


@contextlib.contextmanager
def watched_folder(parent: str | None = None) -> Iterator[Path]:
    """A temporary folder that only this user can enter.

    When the block ends, or this process is killed, a watchdog kills every process that runs in
    the folder's WORKDIR, and removes the folder. Unlike a list of ids, that covers processes that
    are still starting.
    """
    folder = Path(tempfile.mkdtemp(prefix="tw-", dir=parent))
    (folder / WORKDIR).mkdir()
    command = [sys.executable, "-P", __file__, str(folder.resolve())]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield folder


def _watch(folder: Path) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Slurm signals every process
    sys.stdin.read()  # nothing is written: the pipe closes when the parent is done or dead
    while orphans := _running_in(folder / WORKDIR):
        for process in orphans:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.05)
    shutil.rmtree(folder, ignore_errors=True)


def _running_in(workdir: Path) -> list[psutil.Process]:
    # The parent may be there for a moment, to start the others.
    return [
        process
        for process in psutil.process_iter(["cwd"])
        if process.info["cwd"] == str(workdir) and process.pid != os.getppid()
    ]


if __name__ == "__main__":
    _watch(Path(sys.argv[1]))
