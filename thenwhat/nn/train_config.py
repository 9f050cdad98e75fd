"""The settings of the training loop."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from thenwhat.config import EXECUTION_ONLY, UNLESS_DEFAULT, Config
from thenwhat.models import RANKERS, STUDENT, TEACHER, TRAINED


class LoopConfig(Config):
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

    def rate_at(self, step: int) -> float:
        """Linear warm-up, then linear decay that reaches zero at `decay_steps`."""
        if step < self.warmup_steps:
            return self.learning_rate * (step + 1) / self.warmup_steps
        end = max(self.decay_steps or 0, self.steps)
        return self.learning_rate * (end - step) / (end - self.warmup_steps)


class TrainConfig(LoopConfig):
    """The defaults are the paper's, for TemporalBART."""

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

    def identity_for(self, model: str) -> dict[str, Any]:
        """What decides this model's weights: no key that it does not read."""
        unread = keys_unread_by(model)
        if self.order_weight == 1:  # the loss is then the same either way
            unread.add("order_weight_on")
        read = {key: value for key, value in self.identity().items() if key not in unread}
        return {"model": model, **read}


def keys_unread_by(model: str) -> set[str]:
    """Of the config that it trains with."""
    base_key = TRAINED[model].weights
    unread = {name for name in ("base", "encoder") if base_key != f"train.{name}"}
    if base_key != "train.base":
        unread |= {"order_weight", "order_weight_on"}
    if model in (*RANKERS, STUDENT):
        unread.add("decay_steps")
    if model not in (TEACHER, STUDENT):
        unread.add("bare_share")
    if model == "haqae":
        unread.add("checkpoint_activations")
    return unread
