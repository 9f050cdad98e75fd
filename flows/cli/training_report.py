"""Print a model's training curves in the terminal."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean, harmonic_mean
from typing import Any

from flows.cli.terminal import terminal
from storage import artifacts
from storage.names import Version
from storage.records import Manifest
from storage.store import Store
from training.state import curve

_WINDOWS = 10
_Steps = Sequence[dict[str, Any]]


def training_summary(store: Store, model: Manifest) -> str:
    steps = list(curve(store, model))
    losses = [_loss(window) for window in _windows(steps)]
    peak = max(step["rate"] for step in steps)
    return (
        f"loss {losses[0]} to {losses[-1]}, learning rate up to {peak:.2g}, "
        f"{_throughput(steps)} examples a second"
    )


def show_training(store: Store, version: Version, as_json: bool) -> None:
    for system, reference in version.models.items():
        steps = list(curve(store, artifacts.load(store, reference)))
        if as_json:
            terminal.json({"system": system, **step} for step in steps)
            continue
        terminal.print(f"{system}: means since the row before\n")
        columns = ["step", "loss", "learning rate", "examples a second", "validation accuracy"]
        terminal.table(columns, map(_row, _windows(steps)))
        terminal.print()


def _windows(steps: _Steps) -> Iterator[_Steps]:
    """Split the steps into about ten windows, with one ending at each validation."""
    length, start = math.ceil(len(steps) / _WINDOWS), 0
    for end, step in enumerate(steps, start=1):
        if end % length == 0 or end == len(steps) or step["validation"] is not None:
            yield steps[start:end]
            start = end


def _row(steps: _Steps) -> list[str]:
    last, lr = steps[-1], fmean(step["rate"] for step in steps)
    score = "" if last["validation"] is None else f"{last['validation']:.1f}"
    kept = " (kept)" if last["kept"] else ""
    return [f"{last['step']:,}", _loss(steps), f"{lr:.2g}", _throughput(steps), score + kept]


def _loss(steps: _Steps) -> str:
    return f"{fmean(step['loss'] for step in steps):.3f}"


def _throughput(steps: _Steps) -> str:
    return f"{harmonic_mean([step['examples_per_second'] for step in steps]):,.1f}"
