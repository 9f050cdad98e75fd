"""What a user asks of the pipeline: which stages, with what settings, from what earlier results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from flows import gathering
from flows.config import RunConfig, preset_values, resolve
from flows.config_paths import with_whole_paths
from storage import runs
from storage.runs import RunRecord, StageRecord
from storage.store import Store
from tasks.cluster import check_address
from tasks.sources import anchored
from thenwhat.errors import InputError

STAGES = ("ingest", "extract", "chain", "prepare", "sample", "train", "evaluate", "report")
EXTRACTION, TRAINING = STAGES[:3], STAGES[3:6]
EVALUATION = ("prepare", "evaluate", "report")


class Choices(NamedTuple):
    """What a command's options or a deployment's parameters say. None is as before, if at all."""

    store: str
    preset: str | None = None
    config_file: Path | None = None
    settings: Sequence[str] = ()
    data: Path | None = None
    workers: int | None = None
    ray: str | None = None


class Request(NamedTuple):
    corpus: list[str]
    config: RunConfig
    store: Store
    data: Path | None
    workers: int | None
    ray: str | None
    stages: list[StageRecord]
    to_do: Sequence[str]
    redo: str | None = None  # a stage
    redoes: str | None = None  # of this run


def from_corpus(corpus: Sequence[str], choices: Choices, to_do: Sequence[str] = STAGES) -> Request:
    if not corpus:
        raise InputError("The corpus is empty: name at least one file, folder or glob.")
    config = resolve(choices.preset or "cpu", choices.config_file, choices.settings)
    return _request([anchored(entry) for entry in corpus], config, choices, _pending(to_do, config))


def training(choices: Choices) -> Request:
    return _onward_from("chain", "extract CORPUS", TRAINING, EXTRACTION, choices)


def evaluation(choices: Choices) -> Request:
    """Models from outside can be evaluated in a store that has trained none."""
    alone = resolve("cpu", choices.config_file, choices.settings)
    if alone.evaluate.pretrained or alone.evaluate.folders or alone.prompted.url:
        with (store := Store(choices.store)).opening():
            made = [stage for stage in ("chain", "train") if runs.newest_with(store, stage)]
        if not made:
            return _request([], alone, choices, _pending(EVALUATION, alone))
        if made == ["chain"]:
            return _onward_from("chain", "extract CORPUS", EVALUATION, EXTRACTION, choices)
    settled = (*EXTRACTION, "sample", "train", "ranker", "student")
    return _onward_from("train", "train", EVALUATION, settled, choices)


def again(run: RunRecord, stage: str, onward: bool, choices: Choices) -> Request:
    """One stage of a recorded run, and perhaps those after it."""
    if not run.entries(stage):
        known = ", ".join(dict.fromkeys(entry.stage for entry in run.stages))
        raise InputError(f"The run {run.id} has no stage {stage}: choose from {known}.")
    if stage not in EVALUATION:
        gathering.check_trains_its_own(run)
    if (unfinished := run.first_unfinished()) and _is_before(unfinished.stage, stage):
        raise InputError(f"{unfinished.stage} has not finished, so rerun that before {stage}.")
    # To redo what a run only started from makes all that follows it the run's own.
    adopts = run.entries(stage)[0].inherited
    stages = [
        _carried(entry, entry.inherited and (_is_before(entry.stage, stage) or not adopts))
        for entry in run.stages
    ]
    later = {e.stage for e in stages if _is_before(stage, e.stage) and not e.inherited}
    return Request(
        corpus=run.corpus,
        config=RunConfig.model_validate(run.config),
        store=Store(choices.store),
        data=Path(run.data) if run.data else None,
        workers=choices.workers or run.workers,
        ray=check_address(choices.ray or run.ray),
        stages=stages,
        to_do=[name for name in STAGES if name == stage or (onward and name in later)],
        redo=stage,
        redoes=run.origin,
    )


def _onward_from(
    needed: str, command: str, to_do: Sequence[str], settled: Sequence[str], choices: Choices
) -> Request:
    parent = runs.newest_with(store := Store.existing(choices.store), needed)
    if parent is None:
        raise InputError(f"No run in the store has finished {needed}: `thenwhat {command}` first.")
    recorded = _recorded(parent)
    fixed = {key: value for key, value in recorded.items() if key.partition(".")[0] in settled}
    start: dict[str, Any] = preset_values(choices.preset) if choices.preset else recorded
    # An endpoint may charge, so only a command that names it calls it.
    start = {key: value for key, value in start.items() if not key.startswith("prompted.")}
    config = resolve(start | fixed, choices.config_file, choices.settings)
    if changed := next((key for key in fixed if config.by_key()[key] != fixed[key]), None):
        raise InputError(f"{changed} is settled by now: to change it, use `thenwhat run`.")

    taken = [e for e in parent.stages if not _is_before(needed, e.stage) and e.stage not in to_do]
    if needed == "train":
        models = gathering.trained_beside(store, parent, config.models)
        taken = [*(entry for entry in taken if entry.stage != "train"), *models]
    stages = [*(_carried(entry, inherited=True) for entry in taken), *_pending(to_do, config)]
    stages.sort(key=lambda entry: STAGES.index(entry.stage))
    data = choices.data or (Path(parent.data) if parent.data else None)
    return _request(parent.corpus, config, choices._replace(data=data), stages)


def _recorded(run: RunRecord) -> dict[str, Any]:
    """A short run from before there were rankers goes on with small ones, and not the paper's."""
    values, cpu = RunConfig.model_validate(run.config).by_key(), preset_values("cpu")
    if "ranker" not in run.config and values["train.base"] != RunConfig().train.base:
        values |= {key: value for key, value in cpu.items() if key.startswith("ranker.")}
    return values


def _request(
    corpus: list[str], config: RunConfig, choices: Choices, stages: list[StageRecord]
) -> Request:
    return Request(
        corpus=corpus,
        config=with_whole_paths(config),
        store=Store(choices.store),
        data=choices.data.expanduser().absolute() if choices.data else None,
        workers=choices.workers,
        ray=check_address(choices.ray),
        stages=stages,
        to_do=list(dict.fromkeys(entry.stage for entry in stages if not entry.inherited)),
    )


def _pending(to_do: Sequence[str], config: RunConfig) -> list[StageRecord]:
    return [
        StageRecord(stage=stage, system=system)
        for stage in to_do
        for system in (config.models if stage == "train" else [None])
    ]


def _carried(entry: StageRecord, inherited: bool) -> StageRecord:
    state = "reused" if entry.result else entry.state
    return entry.model_copy(update={"state": state, "inherited": inherited})


def _is_before(stage: str, other: str) -> bool:
    return STAGES.index(stage) < STAGES.index(other)
