"""A task: how a system is asked, and how its answers are scored."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thenwhat.errors import InputError
from thenwhat.event import Event
from thenwhat.scene import Scene

Row = Mapping[str, Any]  # an example, or a prediction


class Metric(NamedTuple):
    """Rows are only ever summed, so that any metric can be resampled and compared."""

    counts: Callable[[Row], Sequence[float]]
    of_totals: Callable[[NDArray[np.float64]], float]  # from `lowest` to 1
    chance: Callable[[Row], float] | None
    lowest: float = 0


class Task(NamedTuple):
    name: str
    predict: Callable[[Any, Sequence[Row]], list[Row]]  # a system's answer to each example
    unanswered: Callable[[Row], Row]  # what is recorded for an example that it refuses
    metrics: dict[str, Metric]

    def answers(self, system: object, examples: Sequence[Row]) -> list[Row]:
        """One example that is too long for a model is wrong and counted, and ends nothing."""
        try:
            return [{**answer, "refused": False} for answer in self.predict(system, examples)]
        except InputError:
            if len(examples) == 1:
                return [{**self.unanswered(examples[0]), "refused": True}]
        return [answer for example in examples for answer in self.answers(system, [example])]


def mean_of(value: Callable[[Row], float], chance: Callable[[Row], float] | None = None) -> Metric:
    return Metric(lambda row: (value(row), 1), lambda totals: totals[0] / totals[1], chance)


def shown_events(example: Row) -> list[Event]:
    """The model sees words alone: no sentence number, offset or id."""
    return [Event(**example["events"][position]) for position in example["shown"]]


def shown_scene(example: Row) -> Scene:
    marks = [(mark["start"], mark["end"]) for mark in example.get("marks") or ()]
    events = [Event(**event) for event in example["events"]]
    return Scene(events, example.get("context") or "", marks).shown_as(example["shown"])
