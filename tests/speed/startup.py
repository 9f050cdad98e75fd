"""The time to a run's first training step, beside an earlier commit: `make speed WHAT=startup`.

The corpus is the demo's and the base is a tiny BART, so that nearly all of the time is start-up.
Each side first runs once untimed, to fill the bytecode caches.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import typer

from tests.helpers import ROOT, SAMPLE, write_bart

_MAIN = "from flows.cli import main; main()"
_TIMEOUT_SECONDS = 600


def start_run(source, store, base, *settings):
    """Start `thenwhat run` from the code in `source`."""
    corpus = [SAMPLE / "stories.jsonl", SAMPLE / "the-ferry.txt"]
    options = [f"--set={setting}" for setting in (f"train.base={base}", *settings)]
    environment = os.environ | {"PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": ""}
    return subprocess.Popen(
        [
            sys.executable,
            "-Pc",
            _MAIN,
            "run",
            *corpus,
            "--preset=demo",
            f"--store={store}",
            *options,
        ],
        env=environment,
        stdout=sys.stderr,
        # A shell makes its background jobs ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def seconds_to_the_first_step(source, base):
    """In a new store, until the first step's checkpoint is written."""
    with tempfile.TemporaryDirectory() as store:
        started = time.monotonic()
        with start_run(
            source, store, base, "train.steps=100000", "train.checkpoint_every=1"
        ) as run:
            try:
                while not any(Path(store).glob("checkpoints/*/step-*.json")):
                    assert run.poll() is None and time.monotonic() - started < _TIMEOUT_SECONDS
                    time.sleep(0.1)
                return time.monotonic() - started
            finally:
                run.send_signal(signal.SIGINT)


def main(commit: str = "5c22529", rounds: int = 1):
    """Time both sides in turn, so many times each."""
    with tempfile.TemporaryDirectory() as earlier, tempfile.TemporaryDirectory() as base:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
        write_bart(Path(base))
        _, *timed = (
            [seconds_to_the_first_step(source, base) for source in (ROOT, earlier)]
            for _ in range(1 + rounds)
        )
    ours, peer = map(median, zip(*timed, strict=True))
    print(json.dumps({"ours": ours, "peer": peer, "unit": "seconds", "ratio": peer / ours}))


if __name__ == "__main__":
    typer.run(main)
