"""The systems that an evaluation runs: baselines, trained models, and models from outside."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from storage.folders import local_folder
from storage.identity import digest_of
from storage.records import Manifest
from storage.store import Store
from tasks.config import EvaluateConfig
from thenwhat import models
from thenwhat.benchmarks import BENCHMARKS, BenchmarkSpec
from thenwhat.models.prompted.config import PromptedConfig
from thenwhat.models.temporalbart import adapters
from thenwhat.protocols import Capability
from training.pretrained import BaseModel, in_folder, locate


class System(NamedTuple):
    name: str
    kind: str  # its line in one of the tables of `thenwhat.models`
    weights: BaseModel | None = None
    budget: str | None = None  # in words, if it comes from outside the store
    endpoint: PromptedConfig | None = None
    checked: Sequence[str] = ()  # benchmarks that its training elsewhere kept out

    @property
    def can(self) -> Capability:
        if self.endpoint:
            return models.IN_CONTEXT
        return (models.KINDS if self.weights else models.BASELINES)[self.kind].can

    def decoding(self, benchmark: BenchmarkSpec, configured: str) -> str | None:
        """None where there is no choice of one. The plain model takes `beam` for those by tags."""
        wanted = benchmark.decoding(configured)
        if not (self.weights and models.KINDS[self.kind].has_decodings):
            return None
        return (
            "beam"
            if wanted in ("pairs", "tags") and Capability.SCORE_TAGS not in self.can
            else wanted
        )

    @property
    def revision(self) -> str | None:
        if self.weights is None:
            return digest_of(self.endpoint.identity()) if self.endpoint else None
        version = models.KINDS[self.kind].version
        return self.weights.revision + (f"/{version}" if version > 1 else "")


def baselines(config: EvaluateConfig) -> list[System]:
    has_text = any(
        BENCHMARKS[name].needs is Capability.ORDER_TRIGGERS for name in config.benchmarks
    )
    return [
        System(name, name) for name in models.BASELINES if has_text or name != models.TEXT_ORDER
    ]


def prompted(config: PromptedConfig) -> list[System]:
    budget = f"{config.model}, not trained"
    return [System(models.PROMPTED, models.PROMPTED, None, budget, config)] if config.url else []


def trained(store: Store, model: Manifest) -> System:
    name, fetch = model.config["model"], partial(local_folder, store, model.files["model"])
    return System(name, name, BaseModel(name, model.digest, fetch))


def from_outside(store: Store, config: EvaluateConfig) -> list[System]:
    settings: Mapping[str, str] = config.model_dump()
    found = []
    for name in dict.fromkeys(config.pretrained):
        key = models.PRETRAINED[name].weights
        weights = locate(settings[key.partition(".")[2]], store, key)
        found.append(System(name, name, weights, f"{weights.name}, not trained"))
    return found + [_in_folder(models.SHIPPED.get(one) or Path(one)) for one in config.folders]


def _in_folder(folder: Path) -> System:
    kind, weights = models.name_in(folder), in_folder(folder)
    if (adapter := adapters.read_config(folder)) is None:
        return System(folder.name, kind, weights, f"{kind}, trained elsewhere")
    download = adapters.pending_download(folder, adapter)
    weights = weights._replace(fetch=partial(adapters.merged, folder), download=download)
    return System(folder.name, kind, weights, adapter.budget, checked=adapter.checked)


def load(kind: str, fetch: Callable[[], Path] | None, decoding: str, beams: int) -> object:
    return _loaded(kind, fetch(), decoding, beams) if fetch else models.BASELINES[kind].make()


@lru_cache(maxsize=1)
def _loaded(kind: str, folder: Path, decoding: str, beams: int) -> object:
    return models.KINDS[kind].load(folder, decoding, beams)
