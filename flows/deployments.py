"""The flows that `prefect.yaml` deploys. Keys and passwords are never among their parameters."""

import os
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from prefect import flow, get_client, get_run_logger
from prefect.blocks.core import Block
from prefect.exceptions import TerminationSignal
from prefect.runtime import flow_run
from pydantic import Field

from flows import grid, planning
from flows.logs import divert_output
from flows.pipeline import run_pipeline
from flows.planning import Choices, Request
from flows.preflight import check
from flows.sweep import run_sweep
from storage import runs, sweeps
from storage.filesystems import is_remote
from storage.model_lookup import store_or_default
from storage.store import Store
from tasks.config import RetryConfig
from tasks.runtime.stage import retrying
from thenwhat.errors import InputError, ThenwhatError

_SAMPLE = "thenwhat:sample"  # the packaged stories, wherever the worker has them

Corpus = Annotated[list[str], Field(description=f"Files, folders, globs, s3:// URLs or {_SAMPLE}.")]
StoreUrl = Annotated[
    str | None,
    Field(description="A folder or an s3:// URL. By default the worker's THENWHAT_STORE."),
]
_Presets = Literal["demo", "cpu", "gpu", "paper", "ranker", "orderer", "small", "ranker-large"]
Preset = Annotated[
    _Presets,
    Field(description="demo is a smoke test; gpu, paper and ranker-large need GPUs."),
]
OtherPreset = Annotated[
    _Presets | None, Field(description="By default, the config of the run that made the chains.")
]
_Value = str | int | float | bool | list[str] | None
Settings = Annotated[
    dict[str, _Value] | None,
    Field(description='Config keys to change, such as {"train.steps": 2000}.'),
]
Vary = Annotated[
    dict[str, list[_Value]] | None,
    Field(description='Config keys, or corpus, with their values: {"train.seed": [0, 1, 2]}.'),
]
SweepName = Annotated[str, Field(description="The sweep to create or extend.")]
Data = Annotated[str | None, Field(description="A folder on the worker that holds caters/.")]
Workers = Annotated[int | None, Field(ge=1, description="Ray workers for every stage.")]
Ray = Annotated[str | None, Field(description="HOST:PORT of a Ray cluster, or auto.")]
Notify = Annotated[
    str | None, Field(description="A block to notify of a failure, such as slack-webhook/ops.")
]


def _notify(flow: Any, flow_run: Any, state: Any) -> None:
    if name := flow_run.parameters.get("notify"):
        block: Any = Block.load(name)
        block.notify(f"{flow.name} {flow_run.name}: {state.message}", f"{flow.name} failed")


_deployed = partial(flow, persist_result=False, on_failure=[_notify], on_crashed=[_notify])


@_deployed(name="thenwhat")
def pipeline(
    corpus: Corpus,
    store: StoreUrl = None,
    preset: Preset = "cpu",
    settings: Settings = None,
    data: Data = None,
    workers: Workers = None,
    ray: Ray = None,
    notify: Notify = None,
) -> None:
    """From a corpus to a trained model and its scores, doing only what the store lacks."""
    choices = _choices(store, preset, settings, data, workers, ray)
    _plan_and_run(partial(planning.from_corpus, _on_this_worker(corpus)), choices)


@_deployed(name="thenwhat-extract")
def extraction(
    corpus: Corpus,
    store: StoreUrl = None,
    preset: Preset = "cpu",
    settings: Settings = None,
    workers: Workers = None,
    ray: Ray = None,
    notify: Notify = None,
) -> None:
    """From a corpus to events and chains."""
    choices = _choices(store, preset, settings, None, workers, ray)
    _plan_and_run(
        partial(planning.from_corpus, _on_this_worker(corpus), to_do=planning.EXTRACTION), choices
    )


@_deployed(name="thenwhat-train")
def training(
    store: StoreUrl = None,
    preset: OtherPreset = None,
    settings: Settings = None,
    data: Data = None,
    workers: Workers = None,
    ray: Ray = None,
    notify: Notify = None,
) -> None:
    """Train on the store's newest chains."""
    _plan_and_run(planning.training, _choices(store, preset, settings, data, workers, ray))


@_deployed(name="thenwhat-evaluate")
def evaluation(
    store: StoreUrl = None,
    settings: Settings = None,
    data: Data = None,
    workers: Workers = None,
    ray: Ray = None,
    notify: Notify = None,
) -> None:
    """Score the store's newest models, as a numbered version."""
    _plan_and_run(planning.evaluation, _choices(store, None, settings, data, workers, ray))


@_deployed(name="thenwhat-sweep")
def sweep(
    name: SweepName,
    corpus: Corpus | None = None,
    vary: Vary = None,
    store: StoreUrl = None,
    preset: Preset = "cpu",
    settings: Settings = None,
    data: Data = None,
    workers: Workers = None,
    ray: Ray = None,
    notify: Notify = None,
) -> None:
    """The pipeline for each combination of values, with the scores averaged over seeds."""
    sweeps.check_name(name)
    choices = _choices(store, preset, settings, data, workers, ray)

    def plan() -> list[grid.PlannedPoint]:
        planned = grid.points(_on_this_worker(corpus or []), vary or {}, choices)
        for point in planned:
            check(point.request)
        planned[0].request.store.initialise()
        sweeps.find(planned[0].request.store, name)
        return planned

    planned = retrying(plan, "plan", RetryConfig())()
    with _handling_cancellation():
        points = run_sweep(name, planned)
    if errors := [point.error for point in points if point.state == "failed"]:
        raise ThenwhatError(f"{len(errors)} of {len(points)} points failed. {errors[0]}")


def _choices(
    store: StoreUrl, preset: str | None, settings: Settings, data: Data, workers: Workers, ray: Ray
) -> Choices:
    pairs = [
        f"{key}={'null' if value is None else value}" for key, value in (settings or {}).items()
    ]
    store = store_or_default(store)
    _refuse_temporary_path(store, "store, or the worker's THENWHAT_STORE,")
    if data:
        _refuse_temporary_path(data, "data")
    return Choices(store, preset, None, pairs, Path(data) if data else None, workers, ray or None)


def _on_this_worker(corpus: Corpus) -> list[str]:
    sample = str(Path(__file__).parent / "sample")
    entries = [sample if entry == _SAMPLE else entry for entry in corpus]
    for entry in entries:
        _refuse_temporary_path(entry, "corpus")
    return entries


def _refuse_temporary_path(location: str, parameter: str) -> None:
    """Unless a pull step names a folder, a flow runs in an empty one that Prefect then deletes."""
    path = os.path.expanduser(location.removeprefix("file://"))
    in_temporary_folder = Path.cwd().parent == Path(tempfile.gettempdir()).resolve()
    if in_temporary_folder and not (is_remote(location) or os.path.isabs(path)):
        raise InputError(
            f"{location} is relative to a folder that Prefect deletes after the run: "
            f"set {parameter} to an absolute path or an s3:// URL."
        )


def _plan_and_run(make_request: Callable[[Choices], Request], choices: Choices) -> None:
    def plan() -> Request:
        request = _resumed_request(choices) or make_request(choices)
        request.store.initialise()
        return request

    request = retrying(plan, "plan", RetryConfig())()
    run_id = runs.new_run_id()
    get_run_logger().info("Run %s. Log: %s", run_id, request.store.path(runs.log_path(run_id)))
    divert_output(request.store, run_id)
    with _handling_cancellation():
        run_pipeline(request, run_id)


@contextmanager
def _handling_cancellation() -> Iterator[None]:
    try:
        yield
    except TerminationSignal:
        _end_if_cancelled()
        raise


def _end_if_cancelled() -> None:
    """Die by SIGTERM if cancelled: Prefect misses a Cancel while Ray runs, and reports a crash."""
    with get_client(sync_client=True) as client:
        state = client.read_flow_run(flow_run.id).state
    if state and state.is_cancelling():
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)


def _resumed_request(choices: Choices) -> Request | None:
    """If Prefect is retrying this flow run, the request that resumes it from its failed stage."""
    earlier = runs.newest_first(Store(choices.store)) if flow_run.run_count > 1 else []
    run = next((run for run in earlier if run.flow_run == flow_run.id), None)
    unfinished = run.first_unfinished() if run else None
    return planning.rerun(run, unfinished.stage, True, choices) if run and unfinished else None
