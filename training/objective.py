"""What the loop needs to know about a model in order to train it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from torch import Tensor, nn


class Batch(NamedTuple):
    inputs: dict[str, Tensor]
    weight: float  # the loss of a step is its summed losses over its summed weights


class Objective(Protocol):
    @property
    def model(self) -> nn.Module:
        """Called with a batch's inputs, it returns their summed loss."""

    @property
    def lengths(self) -> Sequence[int]:
        """A rough size for each example, so that a batch can hold similar ones."""

    def batch(self, indices: Sequence[int]) -> Batch: ...

    def rate_scale(self, parameter_name: str) -> float: ...

    def export(self, weights: dict[str, Tensor], folder: Path) -> None:
        """Write the finished model, given the trained parameters of `model` by name."""
