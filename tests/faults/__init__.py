"""Make things go wrong at a chosen moment, in any process that a test starts."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.needs import lacking


def environment(folder):
    paths = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
    return {"PYTHONPATH": os.pathsep.join(paths), "FAULTS": str(folder)}


def plan(*faults):
    """A fault has a `do`, and a `file` pattern with its `nth` write or a passage's `text`."""
    clear()
    folder = Path(os.environ["FAULTS"])
    folder.mkdir()
    (folder / "plan.partial").write_text(json.dumps(faults))
    (folder / "plan.partial").replace(folder / "plan.json")


def clear():
    shutil.rmtree(os.environ["FAULTS"], ignore_errors=True)


def is_hanging():
    return Path(os.environ["FAULTS"], "hanging").exists()


@contextmanager
def small_disk(folder):
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128k", "tmpfs", folder]).returncode:
        lacking("the right to mount a small tmpfs")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
