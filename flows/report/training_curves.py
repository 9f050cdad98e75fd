"""How each trained model's loss, validation, rate and throughput went."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean, harmonic_mean
from typing import Any, NamedTuple

from flows.report.charts import Chart, Point, Series, colour_of
from flows.report.layouts import system_order
from storage import artifacts
from storage.names import Version
from storage.store import Store
from training.history import curve

_MOST_POINTS = 100
_VALIDATION = "Validation"
_Steps = Sequence[dict[str, Any]]


class Training(NamedTuple):
    system: str
    budget: str
    minutes: float
    charts: list[Chart]


def trainings(store: Store, version: Version, systems: Sequence[str]) -> Iterator[Training]:
    for system in sorted(version.models, key=system_order):
        model = artifacts.load(store, version.models[system])
        if not model.rows("history"):  # pretrained or imported
            continue
        steps = list(curve(store, model))
        lines = {
            "Loss": _means(steps, "loss", fmean),
            _VALIDATION: [_validation(step) for step in steps if step["validation"] is not None],
            "Learning rate": _means(steps, "rate", fmean),
            "Examples a second": _means(steps, "examples_per_second", harmonic_mean),
        }
        colour = colour_of(system, [*systems, system])
        charts = [
            Chart(name, "step", [Series(system, points, colour)], from_zero=name != _VALIDATION)
            for name, points in lines.items()
        ]
        minutes = sum(step["seconds"] for step in steps) / 60
        yield Training(system, model.details.get("budget", ""), minutes, charts)


def _means(steps: _Steps, key: str, mean: Callable[[list[float]], float]) -> list[Point]:
    length = math.ceil(len(steps) / _MOST_POINTS)
    stretches = (steps[start : start + length] for start in range(0, len(steps), length))
    return [Point(one[-1]["step"], mean([step[key] for step in one])) for one in stretches]


def _validation(step: dict[str, Any]) -> Point:
    note = f"{step['validation']:.1f} at step {step['step']:,}" + ", kept" * step["kept"]
    return Point(step["step"], step["validation"], note=note)
