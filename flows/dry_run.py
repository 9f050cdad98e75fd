"""Predict what a run would do, by calling its stages with nothing built and nothing written."""

from collections.abc import Callable
from typing import Literal, NamedTuple, NoReturn

from flows.pipeline import Stages, new_record
from flows.planning import Request
from flows.preflight import Inputs
from storage.artifacts import ArtifactKey
from storage.records import Manifest, Output
from storage.runs import StageRecord
from storage.store import Store
from tasks.evaluate.cells import ExampleSet
from tasks.evaluate.stage import why_not_run
from tasks.evaluate.systems import System, baselines
from tasks.runtime.cluster import Cluster
from tasks.runtime.run import Run
from thenwhat.benchmarks import BENCHMARKS, HELD_OUT, evaluation_sets
from thenwhat.benchmarks.base import SyntheticDataset
from thenwhat.models import TRAINED


class StagePlan(NamedTuple):
    stage: str
    system: str | None
    action: Literal["reuse", "build"]
    # An input that has yet to be built. Should it come out unchanged, this may still be reused.
    waits_for: str | None = None


def plan_stages(request: Request, inputs: Inputs) -> list[StagePlan]:
    run = _DryRun(request)
    stages = Stages(run, request, inputs)
    return [run.plan(entry, stages) for entry in run.record.stages]


def plan_downloads(inputs: Inputs, stages: list[StagePlan]) -> list[str]:
    """The models that the stages to build would fetch from the hub."""
    to_build = [plan for plan in stages if plan.action == "build"]
    models = [inputs.bases[plan.system] for plan in to_build if plan.system]
    if any(plan.stage == "evaluate" for plan in to_build):
        models += [system.weights for system in inputs.external if system.weights]
    return list(dict.fromkeys(model.download for model in models if model.download))


def plan_benchmarks(request: Request, inputs: Inputs) -> tuple[list[str], dict[str, str]]:
    """The benchmarks that would be scored, and the reason for each that would not."""
    if "evaluate" not in request.to_do:
        return [], {}
    config = request.config.evaluate
    asked_for = config.selected_benchmarks(inputs.benchmarks)
    available = [
        name
        for name in asked_for
        if isinstance(dataset := BENCHMARKS[name].dataset, SyntheticDataset)
        or dataset.name in inputs.benchmarks
    ]
    available += [name for name in inputs.benchmarks if name not in evaluation_sets()]
    trained = [System(name, TRAINED[name], base) for name, base in inputs.bases.items()]
    sets = {name: ExampleSet(()) for name in [*available, HELD_OUT]}
    systems = [*baselines(config), *trained, *inputs.external]
    empty = [] if request.config.sample.held_out_chains else [HELD_OUT]
    not_run = why_not_run(systems, sets, asked_for, empty)
    return [name for name in sets if name not in not_run], not_run


class _Decided(Exception):
    """Ends a stage at the point where a real run would reuse or build its artifact."""

    def __init__(self, action: Literal["reuse", "build"], waits_for: str | None = None) -> None:
        self.action, self.waits_for = action, waits_for


class _DryRun(Run):
    is_dry = True

    def __init__(self, request: Request) -> None:
        store = _ReadOnlyStore(request.store.root)
        record = new_record(request, "dry-run").model_copy(deep=True)
        super().__init__(store, record, Cluster(store, None, None), request.config.retry)

    def plan(self, entry: StageRecord, stages: Stages) -> StagePlan:
        if entry.inherited:
            return StagePlan(entry.stage, entry.system, "reuse")
        self._entry = entry
        try:
            stages.run(entry)
        except _Decided as decided:
            return StagePlan(entry.stage, entry.system, decided.action, decided.waits_for)
        raise AssertionError(f"{entry.label} neither reused nor built an artifact")

    def materialise(self, key: ArtifactKey, build: Callable[[], Output]) -> NoReturn:
        if manifest := self._reusable(key):
            self.reuse(manifest)
        raise _Decided("build")

    def reuse(self, manifest: Manifest) -> NoReturn:
        super().reuse(manifest)
        raise _Decided("reuse")

    def result_of(self, stage: str, system: str | None = None) -> Manifest:
        if (entry := self._entry_of(stage, system)).result is None:
            raise _Decided("build", waits_for=entry.label)
        return super().result_of(stage, system)


class _ReadOnlyStore(Store):
    """Drops the bookkeeping that a stage writes before it decides, such as the corpus listing."""

    def write(self, relative: str, content: bytes) -> None:
        pass
