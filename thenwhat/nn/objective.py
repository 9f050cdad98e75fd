"""What the loop needs to know about a model in order to train it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from torch import Tensor, nn


class Batch(NamedTuple):
    inputs: dict[str, Any]  # tensors, or anything else that has `to(device)`
    weight: float  # the loss of a step is its summed losses over its summed weights


class Objective(Protocol):
    @property
    def model(self) -> nn.Module:
        """Called with a batch's inputs, it returns their summed loss."""

    def batch(self, examples: Sequence[Any]) -> Batch: ...

    def rate_scale(self, parameter_name: str) -> float: ...

    def export(self, weights: dict[str, Tensor], folder: Path) -> None:
        """Write the finished model, given the trained parameters of `model` by name."""


@runtime_checkable
class Validated(Protocol):
    """An objective whose checkpoints can be compared."""

    def scores(self, weights: dict[str, Tensor], parts: Iterable[Sequence[Any]]) -> Iterator[float]:
        """How well these weights do on each validation example, from 0 to 1."""


@runtime_checkable
class Calibrated(Protocol):
    """An objective whose model gives confidences."""

    def calibrated(
        self, weights: dict[str, Tensor], parts: Iterable[Sequence[Any]]
    ) -> dict[str, Tensor]:
        """The weights to export, given the validation examples."""
