"""MEtR, its ablations and its baselines: encoders that rank events in their context."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from thenwhat.config import UNLESS_DEFAULT, Config
from thenwhat.models.spec import Hyperparameters, TrainedSpec
from thenwhat.nn.train_config import TrainConfig
from thenwhat.protocols import Capability

if TYPE_CHECKING:
    from thenwhat.nn.objective import Objective

Markers = Literal["sentence", "trigger"]
Probability = Annotated[float, Field(ge=0, le=1)]

# The paper's table 4, for 2 to 5 events. With five there is no background, so no pair input.
_PAPER_LRS = {
    "storycloze": {
        "metr-sol": (7e-7, 7e-7, 4e-6, 5e-6),
        "metr-oce": (6e-6, 6e-6, 4e-6, 5e-6),
        "metr-pair-sol": (5e-6, 4e-6, 5e-6),
        "metr-pair-oce": (5e-6, 6e-6, 6e-6),
    },
    "storycommonsense": {
        "metr-sol": (6e-6, 6e-6, 6e-6, 8e-7),
        "metr-oce": (6e-6, 7e-7, 6e-6, 7e-7),
        "metr-pair-sol": (6e-6, 5e-6, 5e-6),
        "metr-pair-oce": (6e-6, 5e-6, 5e-6),
    },
}
_DEFAULT_LR = 5e-6  # the paper's on Event StoryLine


class RankerConfig(Config):
    """The `ranker` section. The defaults are the paper's, which does not say how many cycles."""

    base: Annotated[str, Field(min_length=1)] = "FacebookAI/roberta-large"
    markers: Markers = "sentence"
    max_tokens: Annotated[int, Field(ge=128)] | None = None
    learning_rate: PositiveFloat | None = None  # None takes it from the paper's table
    cycles: PositiveInt = 2
    frozen_layers: NonNegativeInt = 0
    bare_share: Probability = 0.0


class RankerOptions(Config):
    """A ranker's hyperparameters beyond those of `train`, as its artifact id takes them."""

    markers: Markers = "sentence"
    max_tokens: PositiveInt | None = None
    cycles: PositiveInt = 1
    frozen_layers: Annotated[NonNegativeInt, UNLESS_DEFAULT] = 0
    bare_share: Annotated[Probability, UNLESS_DEFAULT] = 0.0
    by_the_table: bool = False  # whether the paper's learning rate replaces that of `train`


@dataclass(frozen=True, kw_only=True)
class RankerSpec(TrainedSpec):
    loss: Literal["sol", "oce", "sol+oce", "listwise", "pairwise", "classification", "box"]
    head: Literal["score", "position", "box"] = "score"
    pair_input: bool = False  # each event is read with the background, and without the others
    capabilities: Capability = Capability.ORDER_IN_CONTEXT
    base_key: str = "ranker.base"
    base_types: tuple[str, ...] = ("roberta", "bert")
    config_section: str | None = "ranker"
    ignored_keys: frozenset[str] = TrainedSpec.ignored_keys | {"decay_steps", "bare_share"}

    def load(self, folder: Path, decoding: str, beams: int) -> object:
        from thenwhat.models.metr.model import EncoderRanker, load_ranker_network

        return EncoderRanker(*load_ranker_network(folder, self.head), self.pair_input)

    def objective(
        self, base: Path, hparams: Hyperparameters, teacher: Path | None = None
    ) -> "Objective":
        from thenwhat.models.metr.objective import RankerObjective

        return RankerObjective(self, base, hparams)

    def hyperparameters(self, train: TrainConfig, section: RankerConfig) -> Hyperparameters:
        options = RankerOptions(
            **section.model_dump(exclude={"base", "learning_rate"}),
            by_the_table=section.learning_rate is None,
        )
        train = train.model_copy(update={"learning_rate": section.learning_rate or _DEFAULT_LR})
        return Hyperparameters(self, train, options)

    def for_dataset(
        self, hparams: Hyperparameters, sources: Collection[str], chain_sizes: Collection[int]
    ) -> Hyperparameters:
        """Take the paper's learning rate, if the chains are of one of its sets and one size."""
        if not (hparams.options.by_the_table and len(sources) == len(chain_sizes) == 1):
            return hparams
        [source], [size] = sources, chain_sizes
        by_size = dict(enumerate(_PAPER_LRS.get(source, {}).get(self.name, ()), start=2))
        update = {"learning_rate": by_size.get(size, _DEFAULT_LR)}
        return hparams._replace(train=hparams.train.model_copy(update=update))


_CHOOSES_ENDINGS = Capability.ORDER_IN_CONTEXT | Capability.CHOOSE_AN_ENDING
SPECS = (
    RankerSpec(name="metr-sol", loss="sol"),
    RankerSpec(name="metr-oce", loss="oce"),
    RankerSpec(name="metr-sol-oce", loss="sol+oce"),
    RankerSpec(name="metr-pair-sol", loss="sol", pair_input=True),
    RankerSpec(name="metr-pair-oce", loss="oce", pair_input=True),
    RankerSpec(name="listwise", loss="listwise"),
    RankerSpec(
        name="mcm",
        loss="classification",
        head="position",
        pair_input=True,
        capabilities=_CHOOSES_ENDINGS,
    ),
    RankerSpec(name="bere", loss="box", head="box", capabilities=_CHOOSES_ENDINGS),
)
