"""The config of every stage but training, kept apart so that it loads without Prefect."""

from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from thenwhat.benchmarks import BENCHMARKS, default_benchmarks, evaluation_sets, expand_group
from thenwhat.config import EXECUTION_ONLY, UNLESS_DEFAULT, Config, one_of
from thenwhat.corpus.config import ReadingConfig
from thenwhat.models import DECODINGS, PRETRAINED
from thenwhat.models.config import PretrainedConfig
from thenwhat.protocols import Capability
from thenwhat.srl import backend_name
from thenwhat.srl.wording import Wording

Share = Annotated[float, Field(ge=0, lt=1)]
_Name = Annotated[str, Field(min_length=1)]
_Benchmark = Annotated[str, one_of(BENCHMARKS)]
_Pretrained = Annotated[str, one_of(PRETRAINED)]
_MAX_DELAY_SECONDS = 3600.0
SAMPLE_VERSION, EVALUATION_VERSION, REPORT_VERSION = 3, 2, 5


class IngestConfig(ReadingConfig):
    cut: Literal["books", "all", "none"] = "books"
    shard_sentences: PositiveInt = 2000

    def cuts(self, is_book: bool) -> bool:
        return self.cut == "all" or (self.cut == "books" and is_book)


class ExtractConfig(Config):
    labeller: _Name = "tagger"  # a back end's name, or a tagger's folder
    # The artifact id takes the archive's digest instead, since this is a path.
    archive: Annotated[str | None, EXECUTION_ONLY] = None
    max_set_aside: Annotated[Share, EXECUTION_ONLY] = 0.01
    wording: Annotated[Wording, UNLESS_DEFAULT] = "paper"
    nouns: Annotated[bool, UNLESS_DEFAULT] = False

    @property
    def backend(self) -> str:
        return backend_name(self.labeller)

    def identity(self) -> dict[str, Any]:
        """A tagger's folder enters the id by its digest, as an archive does, not by its path."""
        return super().identity() | {"labeller": self.backend}


class SampleConfig(Config):
    chains: PositiveInt = 100_000
    packaged_share: Annotated[Share, UNLESS_DEFAULT] = 0.0
    held_out_chains: NonNegativeInt = 1000
    held_out_share: Share = 0.05
    max_event_words: PositiveInt = 60
    shuffles: PositiveInt = 2
    deletion: Share = 0.15
    seed: NonNegativeInt = 0


class RetrainConfig(Config):
    min_change: Share = 0.0
    start: Literal["base", "last"] = "base"


class RetryConfig(Config):
    times: Annotated[int, Field(ge=0, le=20)] = 3
    first_delay: NonNegativeFloat = 5.0

    def delays(self) -> list[float]:
        return [
            min(self.first_delay * 3**number, _MAX_DELAY_SECONDS) for number in range(self.times)
        ]


def _expand_groups(names: object) -> object:
    if not isinstance(names, list | tuple):
        return names
    return [member for name in names for member in expand_group(name)]


_Benchmarks = Annotated[tuple[_Benchmark, ...], BeforeValidator(_expand_groups)]


class EvaluateConfig(PretrainedConfig):
    decoding: Annotated[str, one_of(DECODINGS)] = "beam"
    # Whether that overrules a model's own decoding, which otherwise enters the id separately.
    force_decoding: Annotated[bool, EXECUTION_ONLY] = False
    beams: PositiveInt = 4
    precision: Annotated[Literal["auto", "fp32", "bf16"], UNLESS_DEFAULT] = "fp32"
    stories: Annotated[PositiveInt | None, UNLESS_DEFAULT] = None
    # These enter the artifact id separately: as sets, and files and models by their content.
    benchmarks: Annotated[_Benchmarks, EXECUTION_ONLY] = default_benchmarks()
    files: Annotated[tuple[_Name, ...], EXECUTION_ONLY] = ()
    folders: Annotated[tuple[_Name, ...], EXECUTION_ONLY] = ()
    pretrained: Annotated[tuple[_Pretrained, ...], EXECUTION_ONLY] = ()

    def scores_timelines(self) -> bool:
        return any(BENCHMARKS[name].needs is Capability.TIMELINE for name in self.benchmarks)

    def unscored_sources(self) -> set[str]:
        """The datasets that are only kept out of training, since tagging them takes minutes."""
        optional = (name for name, spec in BENCHMARKS.items() if spec.runs_when_present)
        names = (*default_benchmarks(), *optional, *self.benchmarks)
        return evaluation_sets().keys() - {BENCHMARKS[name].dataset.name for name in names}

    def selected_benchmarks(self, datasets: Collection[str]) -> list[str]:
        """The benchmarks to run, given the datasets that are present."""
        is_default = set(self.benchmarks) == set(default_benchmarks())
        return [
            name
            for name, spec in BENCHMARKS.items()
            if name in self.benchmarks
            or (is_default and spec.runs_when_present and spec.dataset.name in datasets)
        ]


class ReportConfig(Config):
    in_domain: tuple[_Name, ...] = ()
