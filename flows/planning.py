"""What a user asks of the pipeline: which stages, with what settings, from what earlier results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from flows.config import RunConfig, keys_in, keys_of, preset_values, resolve
from flows.config_paths import with_whole_paths
from flows.presets import DEFAULT_PRESET
from flows.unread_keys import refuse_unread, unread_keys
from storage import runs
from storage.runs import RunRecord, StageRecord
from storage.store import Store
from tasks.ingest.sources import absolute_entry
from tasks.runtime.cluster import check_address
from thenwhat.devices import usable_gpus
from thenwhat.errors import InputError


# MERGED Models that were trained one at a time, taken from their runs to be evaluated together.
def trained_beside(store: Store, parent: RunRecord, models: Sequence[str]) -> list[StageRecord]:
    """The newest model of each name that learnt from the same examples as the parent's."""
    found = {entry.system: entry for entry in parent.entries("train")}
    for run in runs.newest_first(store):
        if found.keys() >= {*models}:
            break
        if _examples(run) == _examples(parent):
            for entry in run.entries("train"):
                if entry.result and not entry.inherited:
                    found.setdefault(entry.system, entry.model_copy(update={"taken_from": run.id}))
    if missing := next((name for name in models if name not in found), None):
        raise InputError(
            f"No {missing} was trained on the same examples as the newest model: "
            f"`thenwhat train --set models={missing}` first."
        )
    return [found[name] for name in models]


def check_trains_its_own(run: RunRecord) -> None:
    """Its config says how the newest of its models was trained, and not the others."""
    if taken := next((entry for entry in run.entries("train") if entry.taken_from), None):
        raise InputError(
            f"The run {run.id} only evaluated {taken.system}: "
            f"to redo what made that, use --run {taken.taken_from}."
        )


def _examples(run: RunRecord) -> list[str]:
    return [entry.result.digest for entry in run.entries("sample") if entry.result]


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
    notes: Sequence[str] = ()  # to say before it starts


def from_corpus(corpus: Sequence[str], choices: Choices, to_do: Sequence[str] = STAGES) -> Request:
    request = sweep_point(corpus, choices, to_do)
    refuse_unread(keys_of(choices.settings), [request.config])
    return request


def sweep_point(corpus: Sequence[str], choices: Choices, to_do: Sequence[str] = STAGES) -> Request:
    """It may set keys that only the sweep's other points read."""
    if not corpus:
        raise InputError("The corpus is empty: name at least one file, folder or glob.")
    config = resolve(choices.preset or DEFAULT_PRESET, choices.config_file, choices.settings)
    request = _request([*map(absolute_entry, corpus)], config, choices, _pending(to_do, config))
    if choices.preset is None and "train" in to_do and usable_gpus():
        hint = "This machine has a GPU: `--preset gpu` trains a much better model on it."
        return request._replace(notes=[*request.notes, hint])
    return request


def training(choices: Choices) -> Request:
    return _onward_from("chain", "extract CORPUS", TRAINING, EXTRACTION, choices)


def evaluation(choices: Choices) -> Request:
    """Models from outside can be evaluated in a store that has trained none."""
    alone = resolve(DEFAULT_PRESET, choices.config_file, choices.settings)
    if alone.evaluate.pretrained or alone.evaluate.folders or alone.prompted.url:
        with (store := Store(choices.store)).opening():
            made = [stage for stage in ("chain", "train") if runs.newest_with(store, stage)]
        if not made:
            _refuse_unread_without_training(choices, alone)
            return _request([], alone, choices, _pending(EVALUATION, alone))
        if made == ["chain"]:
            _refuse_unread_without_training(choices, alone)
            return _onward_from("chain", "extract CORPUS", EVALUATION, EXTRACTION, choices)
    settled = (*EXTRACTION, "sample", "train", "ranker", "student")
    return _onward_from("train", "train", EVALUATION, settled, choices)


def _refuse_unread_without_training(choices: Choices, config: RunConfig) -> None:
    for key in keys_of(choices.settings):
        if key.partition(".")[0] in ("models", "chain", "sample", "train", "ranker", "student"):
            raise InputError(f"Nothing here reads {key}: the store has no trained model to score.")
    refuse_unread(keys_of(choices.settings), [config])


def again(run: RunRecord, stage: str, onward: bool, choices: Choices) -> Request:
    """One stage of a recorded run, and perhaps those after it."""
    if not run.entries(stage):
        known = ", ".join(dict.fromkeys(entry.stage for entry in run.stages))
        raise InputError(f"The run {run.id} has no stage {stage}: choose from {known}.")
    if stage not in EVALUATION:
        check_trains_its_own(run)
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
    if needed == "train":  # a smoke test's models are scored only if there are no others
        real = (run for run in runs.newest_first(store) if not run.is_smoke_test)
        parent = next((run for run in real if run.has_built(needed)), parent)
    if parent is None:
        raise InputError(f"No run in the store has finished {needed}: `thenwhat {command}` first.")
    recorded = RunConfig.model_validate(parent.config).by_key()
    fixed = {key: value for key, value in recorded.items() if key.partition(".")[0] in settled}
    start: dict[str, Any] = preset_values(choices.preset) if choices.preset else recorded
    # An endpoint may charge, so only a command that names it calls it.
    start = {key: value for key, value in start.items() if not key.startswith("prompted.")}
    if "train" in to_do and not choices.preset:
        start |= parent.training_overrides
    config = resolve(start | fixed, choices.config_file, choices.settings)
    if changed := next((key for key in fixed if config.by_key()[key] != fixed[key]), None):
        raise InputError(f"{changed} is settled by now: to change it, use `thenwhat run`.")
    refuse_unread(keys_of(choices.settings), [config])

    taken = [e for e in parent.stages if not _is_before(needed, e.stage) and e.stage not in to_do]
    if needed == "train":
        models = trained_beside(store, parent, config.models)
        taken = [*(entry for entry in taken if entry.stage != "train"), *models]
    stages = [*(_carried(entry, inherited=True) for entry in taken), *_pending(to_do, config)]
    stages.sort(key=lambda entry: STAGES.index(entry.stage))
    data = choices.data or (Path(parent.data) if parent.data else None)
    return _request(parent.corpus, config, choices._replace(data=data), stages)


def _request(
    corpus: list[str], config: RunConfig, choices: Choices, stages: list[StageRecord]
) -> Request:
    to_do = list(dict.fromkeys(entry.stage for entry in stages if not entry.inherited))
    if "train" in to_do and config.train.order_weight_on == "shown":
        _refuse_weighting_shown(config)
    unread = unread_keys(config)
    return Request(
        corpus=corpus,
        config=with_whole_paths(config),
        store=Store(choices.store),
        data=choices.data.expanduser().absolute() if choices.data else None,
        workers=choices.workers,
        ray=check_address(choices.ray),
        stages=stages,
        to_do=to_do,
        notes=[
            f"Nothing here reads the config file's {key}: {unread[key]}."
            for key in keys_in(choices.config_file)
            if key in unread
        ],
    )


def _refuse_weighting_shown(config: RunConfig) -> None:
    if config.train.order_weight != 1 and "train.order_weight" not in unread_keys(config):
        raise InputError(
            "train.order_weight_on cannot be shown unless train.order_weight is 1, since that "
            "teaches the model to put unseen events last: leave the key out."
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
