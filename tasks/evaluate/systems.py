"""The systems that an evaluation runs: heuristics, trained models, and external models."""

from collections.abc import Callable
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
from thenwhat.models.prompted import PROMPTED, PromptedConfig
from thenwhat.models.record import ModelRecord
from thenwhat.models.spec import HeuristicSpec, ModelSpec, PretrainedSpec
from thenwhat.protocols import Capability
from training.pretrained import PretrainedModel, in_folder, locate
from training.provenance import decoding_of


class System(NamedTuple):
    name: str  # in the results: its spec's, or its folder's
    spec: ModelSpec
    weights: PretrainedModel | None = None
    budget: str | None = None  # in words, if it comes from outside the store
    endpoint: PromptedConfig | None = None
    digest: str | None = None  # of its code and weights, if it is neither a model nor a server
    record: ModelRecord | None = None  # what it says of its own decoding and training

    def own_decoding(self, config: EvaluateConfig) -> str | None:
        """The decoding that it uses in place of the configured one, if any."""
        decoding = self.record.decoding if self.record else None
        return None if config.force_decoding or decoding == config.decoding else decoding

    def decoding(self, benchmark: BenchmarkSpec, config: EvaluateConfig) -> str | None:
        """The decoding that it uses on a benchmark, or None if it has no choice of one."""
        if not isinstance(self.spec, PretrainedSpec):
            return None
        wanted = self.own_decoding(config) or config.decoding
        return self.spec.usable_decoding(benchmark.decoding(wanted))

    @property
    def revision(self) -> str | None:
        """What identifies its answers."""
        if self.weights and isinstance(self.spec, PretrainedSpec):
            version = self.spec.version
            return self.weights.revision + (f"/{version}" if version > 1 else "")
        return digest_of(self.endpoint.identity()) if self.endpoint else self.digest


def baselines(config: EvaluateConfig) -> list[System]:
    """The heuristics. One that can only order triggers needs a benchmark that marks them."""
    needs = {BENCHMARKS[name].needs for name in config.benchmarks}
    return [
        System(spec.name, spec)
        for spec in models.HEURISTICS.values()
        if Capability.JUDGE_A_PAIR in spec.capabilities
        or any(need in spec.capabilities for need in needs)
    ]


def prompted(config: PromptedConfig) -> list[System]:
    budget = f"{config.model}, not trained"
    return [System(PROMPTED.name, PROMPTED, None, budget, config)] if config.url else []


def trained(store: Store, model: Manifest) -> System:
    name, fetch = model.config["model"], partial(local_folder, store, model.files["model"])
    weights = PretrainedModel(name, model.digest, fetch)
    record = ModelRecord(model=name, decoding=decoding_of(model))
    return System(name, models.TRAINED[name], weights, record=record)


def external_systems(store: Store, config: EvaluateConfig) -> list[System]:
    """The models that the config names and the run does not train."""
    systems = []
    for name in dict.fromkeys(config.pretrained):
        spec = models.PRETRAINED[name]
        weights = locate(getattr(config, spec.base_key.partition(".")[2]), store, spec)
        systems.append(System(name, spec, weights, f"{weights.name}, not trained"))
    return systems + [_in_folder(models.SHIPPED.get(name) or Path(name)) for name in config.folders]


def load(spec: ModelSpec, fetch: Callable[[], Path] | None, decoding: str, beams: int) -> object:
    if isinstance(spec, HeuristicSpec):
        return spec.make()
    assert isinstance(spec, PretrainedSpec) and fetch
    return _cached_load(spec, fetch(), decoding, beams)


@lru_cache(maxsize=1)
def _cached_load(spec: PretrainedSpec, folder: Path, decoding: str, beams: int) -> object:
    return spec.load(folder, decoding, beams)


def _in_folder(folder: Path) -> System:
    spec, weights = models.spec_in(folder), in_folder(folder)
    budget = (weights.record and weights.record.budget) or f"{spec.name}, trained elsewhere"
    return System(folder.name, spec, weights, budget, record=weights.record)
