"""The settings of each stage but training. They stand apart so that they load without Prefect."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from thenwhat.benchmarks import BENCHMARKS
from thenwhat.config import Config, one_of
from thenwhat.srl import BACKENDS

Share = Annotated[float, Field(ge=0, lt=1)]


class IngestConfig(Config):
    cut: Literal["books", "all", "none"] = "books"
    shard_sentences: PositiveInt = 2000

    def cuts(self, is_book: bool) -> bool:
        return self.cut == "all" or (self.cut == "books" and is_book)


class ExtractConfig(Config):
    labeller: Annotated[str, one_of(BACKENDS)] = "tagger"


class ChainConfig(Config):
    max_events: Annotated[int, Field(ge=2, le=30)] = 8
    max_branches: PositiveInt = 2
    max_per_start: PositiveInt = 4


class SampleConfig(Config):
    chains: PositiveInt = 100_000
    held_out_chains: NonNegativeInt = 1000
    held_out_share: Share = 0.05
    max_event_words: PositiveInt = 60
    shuffles: PositiveInt = 2
    deletion: Share = 0.15
    seed: NonNegativeInt = 0


class EvaluateConfig(Config):
    beams: PositiveInt = 4


class ReportConfig(Config):
    in_domain: tuple[Annotated[str, one_of(BENCHMARKS)], ...] = ()
