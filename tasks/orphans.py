"""End the helpers that Prefect and Ray stop at exit, but leave running if we are killed."""

import subprocess
from collections.abc import Callable
from contextlib import suppress

import psutil


def end_with_this_process(word: str) -> Callable[[], None]:
    """Of our descendants, those with this word in their command. Returns a way to call it off."""
    pids = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if word in " ".join(process.cmdline()).lower():
                pids.append(str(process.pid))
    # Nothing is ever written to the pipe: it closes when this process ends.
    command = ["sh", "-c", 'read -r _; kill -9 "$@"', "sh", *pids]
    watcher = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)

    def call_off() -> None:
        watcher.kill()
        watcher.communicate()

    return call_off
