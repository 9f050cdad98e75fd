"""The scales and ticks of a line chart, which `chart.html` draws."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from thenwhat.models import HEURISTICS

_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 20, 12, 34
_LINE_HEIGHT = 13
COLOURS = 12  # the classes c0 to c11 of the style sheet


class Point(NamedTuple):
    x: float
    y: float
    spread: float = 0
    note: str = ""  # a point that has one is drawn as a dot


class Series(NamedTuple):
    label: str
    points: Sequence[Point]
    colour: str = "c0"
    dashed: bool = False


class Chart:
    def __init__(
        self,
        title: str,
        x_title: str,
        series: Sequence[Series],
        *,
        size: tuple[int, int] = (250, 170),
        x_ticks: Mapping[float, str] | None = None,
        logarithmic: bool = False,
        chance: float | None = None,
        from_zero: bool = False,
    ) -> None:
        self.title, self.x_title, self.chance = title, x_title, chance
        self.width, self.height = size
        self.left, self.right = _LEFT, self.width - _RIGHT
        lines = max((label.count("\n") for label in (x_ticks or {}).values()), default=0)
        self.top, self.bottom = _TOP, self.height - _BOTTOM - _LINE_HEIGHT * lines
        self._scale = math.log10 if logarithmic else float
        # A diverged loss is NaN.
        self.series = [
            line._replace(points=[point for point in line.points if math.isfinite(point.y)])
            for line in series
        ]
        self.points = [point for line in self.series for point in line.points]
        xs = [point.x for point in self.points] or [1]
        ys = [point.y + side * point.spread for point in self.points for side in (-1, 1)]
        if from_zero or not ys:
            ys.append(0)
        if chance:
            ys.append(chance)
        self.y_ticks = round_ticks(ys)
        if x_ticks is None:
            x_ticks = _decades(xs) if logarithmic else round_ticks([0, *xs], finest=1)
        self._first, self._last = min(x_ticks), max(x_ticks if logarithmic else xs)
        self.x_ticks = {tick: label for tick, label in x_ticks.items() if tick <= self._last}

    def x(self, value: float) -> float:
        low, high, scaled = map(self._scale, (self._first, self._last, value))
        share = (scaled - low) / (high - low) if high > low else 0.5
        return round(self.left + share * (self.right - self.left), 1)

    def y(self, value: float) -> float:
        low, high = min(self.y_ticks), max(self.y_ticks)
        return round(self.bottom - (value - low) / (high - low) * (self.bottom - self.top), 1)


def round_ticks(values: Sequence[float], finest: float = 0) -> dict[float, str]:
    """A few round numbers that span the values, each with its label."""
    low, high = min(values), max(values)
    if math.isclose(low, high, rel_tol=1e-3, abs_tol=1e-12):
        margin = max(abs(low) / 10, 1e-12) if low else 1
        low, high = (low - margin if low else 0), high + margin
    rough = max((high - low) / 4, finest)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * times for times in (1, 2, 5, 10, 20) if unit * times >= rough)
    ticks = (i * step for i in range(math.floor(low / step), math.ceil(high / step) + 1))
    return {tick: _label(tick) for tick in ticks}


def colour_of(system: str, among: Sequence[str]) -> str:
    """The CSS class of a system, given all the systems on the page. Baselines are grey."""
    if system in HEURISTICS:
        return "grey"
    models = [name for name in among if name not in HEURISTICS]
    return f"c{models.index(system) % COLOURS}"


def _decades(values: Sequence[float]) -> dict[float, str]:
    first, last = math.floor(math.log10(min(values))), math.ceil(math.log10(max(values)))
    return {10**power: f"{10**power:,}" for power in range(first, last + 1)}


def _label(tick: float) -> str:
    if 0 < abs(tick) < 0.001:
        digits, _, power = f"{tick:.3e}".partition("e")
        return f"{float(digits):g}e{int(power)}"
    return f"{tick / 1000:,g}k" if abs(tick) >= 10_000 else f"{tick:,g}"
