"""What declares a model. A spec imports no torch, so that a run can be planned without it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from thenwhat.config import Config
from thenwhat.nn.train_config import TrainConfig
from thenwhat.protocols import Capability

if TYPE_CHECKING:
    from thenwhat.nn.objective import Objective


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """A system that an evaluation can score."""

    name: str
    capabilities: Capability


@dataclass(frozen=True, kw_only=True)
class HeuristicSpec(ModelSpec):
    """A system with no weights, which every evaluation includes."""

    make: Callable[[], object]


@dataclass(frozen=True, kw_only=True)
class PretrainedSpec(ModelSpec, ABC):
    """A model whose weights come from a pretrained one, its base."""

    base_key: str  # the config key that names the base
    base_types: tuple[str, ...]  # the `model_type`s that the base may have
    has_decodings: bool = False  # whether `load` reads `decoding`
    has_beams: bool = False  # whether `load` reads `beams`
    version: int = 1  # raise it when the same weights give other answers

    @abstractmethod
    def load(self, folder: Path, decoding: str, beams: int) -> object:
        """Load the model, which has the protocols that its capabilities promise."""

    def load_quantized(self, folder: Path, decoding: str, beams: int) -> object:
        """Load the model to run in int8 where that is faster. Most have no such form."""
        return self.load(folder, decoding, beams)

    def can_start_from(self, model_type: str) -> bool:
        return model_type in self.base_types

    def usable_decoding(self, decoding: str | None) -> str | None:
        """That decoding, or the nearest that this model has. None if it has no choice of one."""
        if not self.has_decodings:
            return None
        needs_tags = decoding in ("pairs", "tags")
        return "beam" if needs_tags and Capability.SCORE_TAGS not in self.capabilities else decoding


@dataclass(frozen=True, kw_only=True)
class TrainedSpec(PretrainedSpec):
    """A model that the pipeline trains from its base."""

    config_section: str | None = None  # its own, whose keys override those of `train`
    ignored_keys: frozenset[str] = frozenset({"order_weight", "order_weight_on"})  # in either
    teacher: str | None = None  # the model that it is distilled from
    is_baseline: bool = False  # so it is never chosen over a model that is not
    shipped_as: str | None = None  # the name of its weights in this package

    @abstractmethod
    def objective(
        self, base: Path, hparams: "Hyperparameters", teacher: Path | None = None
    ) -> "Objective":
        """Build what the loop trains. `base` may also be a folder that this model exported."""

    def can_start_from(self, model_type: str) -> bool:
        """Its own exports too, unless it is a student, whose export is quantized."""
        return super().can_start_from(model_type) or (model_type == self.name and not self.teacher)

    def hyperparameters(self, train: TrainConfig, section: Any) -> "Hyperparameters":
        """Combine the `train` section with the model's own."""
        return Hyperparameters(self, train)

    def for_dataset(
        self, hparams: "Hyperparameters", sources: Collection[str], chain_sizes: Collection[int]
    ) -> "Hyperparameters":
        """Fill in what depends on the training set, which enters the model's id by itself."""
        return hparams

    @property
    def unread_keys(self) -> frozenset[str]:
        """The names of the keys, in `train` or in its own section, that have no effect on it."""
        other_bases = {key for key in ("base", "encoder") if self.base_key != f"train.{key}"}
        return self.ignored_keys | other_bases


class Hyperparameters(NamedTuple):
    """All the settings that one model trains with."""

    spec: TrainedSpec
    train: TrainConfig
    options: Any = Config()  # a config of those that only its family has

    def full_identity(self) -> dict[str, Any]:
        return {"model": self.spec.name, **self.train.identity(), **self.options.identity()}

    def identity(self) -> dict[str, Any]:
        """What decides the model's weights: no key that it does not read."""
        unread = self.spec.unread_keys
        if self.train.order_weight == 1:  # the loss is then the same either way
            unread |= {"order_weight_on"}
        return {key: value for key, value in self.full_identity().items() if key not in unread}
