"""The `chain` section of a run's config."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from thenwhat.config import UNLESS_DEFAULT, Config


class ChainConfig(Config):
    linking: Literal["shared-token", "protagonist", "narration"] = "shared-token"
    keep: Literal["all", "happened"] = "all"
    max_events: Annotated[int, Field(ge=2, le=30)] = 8
    max_words: Annotated[PositiveInt | None, UNLESS_DEFAULT] = None
    max_branches: PositiveInt = 2
    max_per_start: PositiveInt = 4
