"""The loss and rate of each step, as JSON Lines that another process can follow."""

import json
from pathlib import Path
from typing import NamedTuple

_FILE_NAME = "history.jsonl"


class Step(NamedTuple):
    step: int
    loss: float
    rate: float
    seconds: float


def read(folder: Path) -> list[Step]:
    return [Step(**json.loads(line)) for line in _whole_lines(folder)]


def steps_taken(folder: Path) -> int:
    return len(_whole_lines(folder))


def append(folder: Path, step: Step) -> None:
    with (folder / _FILE_NAME).open("a") as file:
        file.write(_line(step))


def rewind(folder: Path, steps: int) -> None:
    """Forget the steps after the checkpoint that a run resumes from."""
    folder.mkdir(parents=True, exist_ok=True)
    kept = folder / f"{_FILE_NAME}.partial"
    kept.write_text("".join(map(_line, read(folder)[:steps])))
    kept.replace(folder / _FILE_NAME)


def _line(step: Step) -> str:
    return json.dumps(step._asdict()) + "\n"


def _whole_lines(folder: Path) -> list[str]:
    path = folder / _FILE_NAME
    # What follows the last newline is empty, or still being written.
    return path.read_text().split("\n")[:-1] if path.exists() else []
