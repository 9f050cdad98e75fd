"""The `train` section of a run's config."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from thenwhat.config import EXECUTION_ONLY, UNLESS_DEFAULT, Config


class LoopConfig(Config):
    """The keys that the loop itself reads."""

    steps: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    warmup_steps: NonNegativeInt
    decay_steps: PositiveInt | None = None
    weight_decay: NonNegativeFloat = 0.01
    max_gradient_norm: PositiveFloat = 1.0
    seed: NonNegativeInt = 0
    validate_every: Annotated[PositiveInt | None, UNLESS_DEFAULT] = None
    zero_stage: Annotated[int, Field(ge=1, le=3), EXECUTION_ONLY] = 1
    micro_batch_size: Annotated[PositiveInt | None, EXECUTION_ONLY] = 32  # None: as memory allows
    precision: Annotated[Literal["auto", "fp32", "bf16"], EXECUTION_ONLY] = "auto"
    offload_optimizer: Annotated[bool, EXECUTION_ONLY] = False
    checkpoint_every: Annotated[PositiveInt, EXECUTION_ONLY] = 500
    keep_checkpoints: Annotated[PositiveInt, EXECUTION_ONLY] = 2
    stall_seconds: Annotated[PositiveFloat, EXECUTION_ONLY] = 1800


class TrainConfig(LoopConfig):
    """The loop's keys and the objectives'. The defaults are the first paper's."""

    # The artifact id takes the model's revision instead, since these may be paths.
    base: Annotated[str, Field(min_length=1), EXECUTION_ONLY] = "facebook/bart-large"
    encoder: Annotated[str, Field(min_length=1), EXECUTION_ONLY] = "google-bert/bert-base-uncased"
    steps: PositiveInt = 20_000
    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 1e-5
    warmup_steps: NonNegativeInt = 500
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    order_weight: PositiveFloat = 1.0
    # `shown` is what a run that was recorded without this key did. No new run takes it.
    order_weight_on: Annotated[Literal["choices", "shown"], UNLESS_DEFAULT] = "shown"
    smoke_test: Annotated[bool, UNLESS_DEFAULT] = False
    checkpoint_activations: Annotated[bool, EXECUTION_ONLY] = False
    max_minutes: Annotated[PositiveFloat | None, EXECUTION_ONLY] = None
