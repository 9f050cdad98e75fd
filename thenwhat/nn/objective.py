"""The interface between a model and the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray
from torch import Tensor, nn

from thenwhat.nn.schedules import Schedule, linear_schedule
from thenwhat.nn.train_config import LoopConfig

Weights = dict[str, Tensor]  # an objective's trainable parameters, by name


def as_arrays(weights: Weights) -> dict[str, NDArray[Any]]:
    """The weights in fp32, for a model that runs in NumPy."""
    return {name: tensor.detach().float().cpu().numpy() for name, tensor in weights.items()}


class Batch(NamedTuple):
    inputs: dict[str, Any]  # tensors, or anything else that has `to(device)`
    weight: float  # a step's loss is its batches' summed losses over their summed weights


class Objective(ABC):
    """What the loop needs in order to train a model.

    Methods take `weights` and do not read `model`'s own, since ZeRO leaves those partitioned.
    """

    model: nn.Module  # called with a batch's inputs, it returns their summed loss

    @abstractmethod
    def collate(self, examples: Sequence[Any]) -> Batch: ...

    @abstractmethod
    def export(self, weights: Weights, folder: Path) -> None:
        """Write the finished model."""

    def lr_schedule(self, config: LoopConfig) -> Schedule:
        return linear_schedule(config)

    def lr_multiplier(self, parameter_name: str) -> float:
        return 1.0

    def for_inference(self, weights: Weights) -> object | None:
        """An orderer or an inserter with these weights, to validate. None skips validation."""
        return None

    def calibrate(self, weights: Weights, validation: Iterable[Sequence[Any]]) -> Weights:
        """The weights to export, once any confidences are fitted to the validation examples."""
        return weights
