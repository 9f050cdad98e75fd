"""Run a command, and measure its time and the peak memory of all its processes together.

    python -m tests.speed.scale_memory thenwhat extract CORPUS

The last line of standard output is JSON, and the exit status is the command's.
"""

import contextlib
import json
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Any

import psutil

_POLL_SECONDS = 0.1


def measure(command: Sequence[str], **options: Any) -> dict[str, float]:
    started, peak, max_processes = time.monotonic(), 0, 0
    with subprocess.Popen(command, **options) as child:
        # A process that was once seen stays counted, though its parent may end before it.
        family = {psutil.Process(child.pid)}
        while child.poll() is None:
            family = _with_descendants(family)
            peak, max_processes = (
                max(peak, sum(map(_memory_of, family))),
                max(max_processes, len(family)),
            )
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(_POLL_SECONDS)
    return {
        "seconds": round(time.monotonic() - started, 1),
        "peak_gb": round(peak / 1e9, 2),
        "processes": max_processes,
        "exit": child.returncode,
    }


def _with_descendants(family: set[psutil.Process]) -> set[psutil.Process]:
    members: set[psutil.Process] = set()
    for process in sorted(family, key=lambda member: member.pid):
        with contextlib.suppress(psutil.Error):
            if process not in members and process.is_running():
                members |= {process, *process.children(recursive=True)}
    return members


def _memory_of(process: psutil.Process) -> int:
    """Resident memory. Pages that processes share count for each, so the sum errs high."""
    with contextlib.suppress(psutil.Error):
        return process.memory_info().rss
    return 0


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    figures = measure(sys.argv[1:])
    print(json.dumps(figures))
    sys.exit(int(figures["exit"]))
