"""How the rankers train, where that differs from `train`."""

import math
from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from thenwhat.config import UNLESS_DEFAULT, Config
from thenwhat.nn.train_config import TrainConfig

_Markers = Literal["sentence", "trigger"]
_FrozenLayers = Annotated[NonNegativeInt, UNLESS_DEFAULT]
_Share = Annotated[float, Field(ge=0, le=1)]
# For 2, 3, 4 and 5 events. With five there is no background, and so no pair input.
_TABLE_4 = {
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
_ELSEWHERE = 5e-6  # the paper's rate on Event StoryLine


class RankerTraining(TrainConfig):
    markers: _Markers = "sentence"
    max_tokens: PositiveInt | None = None
    cycles: PositiveInt = 1
    frozen_layers: _FrozenLayers = 0
    bare_share: Annotated[_Share, UNLESS_DEFAULT] = 0.0
    by_the_table: bool = False  # whose rate then takes the place of `learning_rate`

    def on(self, model: str, data_sets: Collection[str], sizes: Collection[int]) -> Self:
        """For chains of these sizes, from these sets."""
        rate = _papers_rate(model, data_sets, sizes) if self.by_the_table else self.learning_rate
        return self.model_copy(update={"learning_rate": rate})

    def rate_at(self, step: int) -> float:
        """After the warm-up, each cycle falls along a cosine, and the next starts at the peak."""
        if step < self.warmup_steps:
            return super().rate_at(step)
        length = self.steps - self.warmup_steps
        within = self.cycles * (step - self.warmup_steps) % length / length
        return self.learning_rate * (1 + math.cos(math.pi * within)) / 2


class RankerConfig(Config):
    """The defaults are the paper's. It does not say how many cycles."""

    base: Annotated[str, Field(min_length=1)] = "FacebookAI/roberta-large"
    markers: _Markers = "sentence"
    max_tokens: Annotated[int, Field(ge=128)] | None = None
    learning_rate: PositiveFloat | None = None  # None is the paper's table
    cycles: PositiveInt = 2
    frozen_layers: _FrozenLayers = 0
    bare_share: _Share = 0.0

    def training(self, train: TrainConfig) -> RankerTraining:
        own = self.model_dump(exclude={"base"}) | {
            "learning_rate": self.learning_rate or _ELSEWHERE,
            "by_the_table": self.learning_rate is None,
        }
        return RankerTraining.model_validate(train.model_dump() | own)


class StudentTraining(RankerTraining):
    teacher_weight: _Share


class StudentConfig(Config):
    base: Annotated[str, Field(min_length=1)] = "sentence-transformers/all-MiniLM-L6-v2"
    steps: PositiveInt = 2000
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 2e-4
    teacher_weight: _Share = 0.8
    bare_share: _Share = 0.2

    def training(self, train: TrainConfig) -> StudentTraining:
        own = self.model_dump(exclude={"base"}) | {"warmup_steps": self.steps // 20}
        return StudentTraining.model_validate(train.model_dump() | own)


def _papers_rate(model: str, data_sets: Collection[str], sizes: Collection[int]) -> float:
    if len(data_sets) != 1 or len(sizes) != 1:
        return _ELSEWHERE
    [data_set], [size] = data_sets, sizes
    return dict(enumerate(_TABLE_4.get(data_set, {}).get(model, ()), 2)).get(size, _ELSEWHERE)
