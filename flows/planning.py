"""Turn a command into a request: the stages to run, their config, and what earlier runs give."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from flows.config import RunConfig, keys_in, keys_of, preset_values, resolve
from flows.config_paths import with_absolute_paths
from flows.presets import DEFAULT_PRESET
from flows.unread_keys import refuse_unread, unread_keys
from storage import artifacts, migrations, runs
from storage.runs import RunRecord, StageRecord
from storage.store import Store
from tasks.ingest.sources import absolute_entry
from tasks.runtime.cluster import check_address
from thenwhat.errors import InputError

STAGES = ("ingest", "extract", "chain", "prepare", "sample", "train", "evaluate", "report")
EXTRACTION, TRAINING = STAGES[:3], STAGES[3:6]
EVALUATION = ("prepare", "evaluate", "report")


class Choices(NamedTuple):
    """A command's options or a deployment's parameters. None means the default, or as recorded."""

    store: str
    preset: str | None = None
    config_file: Path | None = None
    settings: Sequence[str] = ()
    data: Path | None = None
    workers: int | None = None
    ray: str | None = None


class Request(NamedTuple):
    """Everything that a run needs to start."""

    corpus: list[str]
    config: RunConfig
    store: Store
    data: Path | None
    workers: int | None
    ray: str | None
    stages: list[StageRecord]  # with those that it inherits from earlier runs
    to_do: Sequence[str]  # the stages to run
    redo: str | None = None  # the stage that `rerun` names
    redoes: str | None = None  # the id of the run that it reruns
    notes: Sequence[str] = ()  # to show before it starts
    has_default_preset: bool = False  # whether the user named none


def from_corpus(corpus: Sequence[str], choices: Choices, to_do: Sequence[str] = STAGES) -> Request:
    request = sweep_point(corpus, choices, to_do)
    refuse_unread(keys_of(choices.settings), [request.config])
    return request


def sweep_point(corpus: Sequence[str], choices: Choices, to_do: Sequence[str] = STAGES) -> Request:
    """As `from_corpus`, but it may set keys that only the sweep's other points read."""
    if not corpus:
        raise InputError("The corpus is empty: name at least one file, folder or glob.")
    config = resolve(choices.preset or DEFAULT_PRESET, choices.config_file, choices.settings)
    entries = [absolute_entry(entry) for entry in corpus]
    request = _request(entries, config, choices, _pending(to_do, config))
    return request._replace(has_default_preset=choices.preset is None)


def training(choices: Choices) -> Request:
    """Train on the newest chains."""
    return _continue_from("chain", "extract CORPUS", TRAINING, EXTRACTION, choices)


def evaluation(choices: Choices) -> Request:
    """Evaluate the newest models. External models and timelines need no trained one."""
    standalone = resolve(DEFAULT_PRESET, choices.config_file, choices.settings)
    config = standalone.evaluate
    if config.pretrained or config.folders or standalone.prompted.url or config.scores_timelines():
        with (store := Store(choices.store)).opening():
            built = [stage for stage in ("chain", "train") if runs.newest_with(store, stage)]
        if not built:
            _refuse_unread_without_training(choices, standalone)
            return _request([], standalone, choices, _pending(EVALUATION, standalone))
        if built == ["chain"]:
            _refuse_unread_without_training(choices, standalone)
            return _continue_from("chain", "extract CORPUS", EVALUATION, EXTRACTION, choices)
    settled = (*EXTRACTION, "sample", "train", "ranker", "student")
    return _continue_from("train", "train", EVALUATION, settled, choices)


def _refuse_unread_without_training(choices: Choices, config: RunConfig) -> None:
    for key in keys_of(choices.settings):
        if key.partition(".")[0] in ("models", "chain", "sample", "train", "ranker", "student"):
            raise InputError(f"Nothing here reads {key}: the store has no trained model to score.")
    refuse_unread(keys_of(choices.settings), [config])


def rerun(run: RunRecord, stage: str, onward: bool, choices: Choices) -> Request:
    """Rerun one stage of a recorded run, and with `onward` those after it."""
    if not run.entries(stage):
        known = ", ".join(dict.fromkeys(entry.stage for entry in run.stages))
        raise InputError(f"The run {run.id} has no stage {stage}: choose from {known}.")
    if stage not in EVALUATION:
        _check_trained_here(run)
    if (unfinished := run.first_unfinished()) and _is_before(unfinished.stage, stage):
        raise InputError(f"{unfinished.stage} has not finished, so rerun that before {stage}.")
    # After an inherited stage is rerun, no later stage counts as inherited.
    is_inherited = run.entries(stage)[0].inherited
    stages = [
        _carry_over(entry, entry.inherited and (_is_before(entry.stage, stage) or not is_inherited))
        for entry in run.stages
    ]
    later = {
        entry.stage for entry in stages if _is_before(stage, entry.stage) and not entry.inherited
    }
    config, store = RunConfig.model_validate(run.config), Store(choices.store)
    to_do = [name for name in STAGES if name == stage or (onward and name in later)]
    if stage == "chain" and config.chain.keep == "happened" and _lacks_factuality(store, run):
        to_do.insert(0, "extract")
    return Request(
        corpus=run.corpus,
        config=config,
        store=store,
        data=Path(run.data) if run.data else None,
        workers=choices.workers or run.workers,
        ray=check_address(choices.ray or run.ray),
        stages=stages,
        to_do=to_do,
        redo=stage,
        redoes=run.origin,
    )


def _lacks_factuality(store: Store, run: RunRecord) -> bool:
    """Whether a run's events were stored before they said what happened."""
    events = run.entries("extract")[0].result
    return bool(events and migrations.added_columns(artifacts.load(store, events), "events"))


def _continue_from(
    needed: str, command: str, to_do: Sequence[str], settled: Sequence[str], choices: Choices
) -> Request:
    """Continue from the newest run that built `needed`. The `settled` sections cannot change."""
    store = Store.existing(choices.store)
    parent = runs.newest_with(store, needed)
    if needed == "train":  # a smoke test's models are scored only if there are no others
        real = (run for run in runs.newest_first(store) if not run.is_smoke_test)
        parent = next((run for run in real if run.has_built(needed)), parent)
    if parent is None:
        raise InputError(f"No run in the store has finished {needed}: `thenwhat {command}` first.")
    recorded = RunConfig.model_validate(parent.config).by_key()
    fixed = {key: value for key, value in recorded.items() if key.partition(".")[0] in settled}
    start: dict[str, Any] = preset_values(choices.preset) if choices.preset else recorded
    # An endpoint may cost money, so it is called only by a command that names it.
    start = {key: value for key, value in start.items() if not key.startswith("prompted.")}
    if "train" in to_do and not choices.preset:
        start |= parent.training_overrides
    config = resolve(start | fixed, choices.config_file, choices.settings)
    if changed := next((key for key in fixed if config.by_key()[key] != fixed[key]), None):
        raise InputError(
            f"{changed} was fixed by an earlier stage: to change it, use `thenwhat run`."
        )
    refuse_unread(keys_of(choices.settings), [config])

    taken = [
        entry
        for entry in parent.stages
        if not _is_before(needed, entry.stage) and entry.stage not in to_do
    ]
    if needed == "train":
        models = _gather_models(store, parent, config.models)
        taken = [*(entry for entry in taken if entry.stage != "train"), *models]
    stages = [*(_carry_over(entry, inherited=True) for entry in taken), *_pending(to_do, config)]
    stages.sort(key=lambda entry: STAGES.index(entry.stage))
    data = choices.data or (Path(parent.data) if parent.data else None)
    return _request(parent.corpus, config, choices._replace(data=data), stages)


def _gather_models(store: Store, parent: RunRecord, models: Sequence[str]) -> list[StageRecord]:
    """The newest model of each name that was trained on the same dataset as the parent's."""
    by_model = {entry.system: entry for entry in parent.entries("train")}
    for run in runs.newest_first(store):
        if by_model.keys() >= set(models):
            break
        if _dataset_digests(run) == _dataset_digests(parent):
            for entry in run.entries("train"):
                if entry.result and not entry.inherited:
                    by_model.setdefault(
                        entry.system, entry.model_copy(update={"taken_from": run.id})
                    )
    if missing := next((name for name in models if name not in by_model), None):
        raise InputError(
            f"No {missing} was trained on the same examples as the newest model: "
            f"`thenwhat train --set models={missing}` first."
        )
    return [by_model[name] for name in models]


def _check_trained_here(run: RunRecord) -> None:
    """Refuse a run that only gathered models: its config describes just the newest of them."""
    if taken := next((entry for entry in run.entries("train") if entry.taken_from), None):
        raise InputError(
            f"The run {run.id} only evaluated {taken.system}: "
            f"to rerun its training, use --run {taken.taken_from}."
        )


def _dataset_digests(run: RunRecord) -> list[str]:
    return [entry.result.digest for entry in run.entries("sample") if entry.result]


def _request(
    corpus: list[str], config: RunConfig, choices: Choices, stages: list[StageRecord]
) -> Request:
    to_do = list(dict.fromkeys(entry.stage for entry in stages if not entry.inherited))
    if "train" in to_do and config.train.order_weight_on == "shown":
        _refuse_weighting_shown(config)
    unread = unread_keys(config)
    return Request(
        corpus=corpus,
        config=with_absolute_paths(config),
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


def _carry_over(entry: StageRecord, inherited: bool) -> StageRecord:
    state = "reused" if entry.result else entry.state
    return entry.model_copy(update={"state": state, "inherited": inherited})


def _is_before(stage: str, other: str) -> bool:
    return STAGES.index(stage) < STAGES.index(other)
