"""Train: examples to a model, on Ray Train."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from storage import artifacts, migrations, names
from storage.artifacts import ArtifactKey
from storage.folders import local_folder
from storage.leases import periodically
from storage.records import Manifest, Output
from storage.store import Store
from tasks.config import RetrainConfig
from tasks.runtime.retries import is_retryable
from tasks.runtime.run import Run
from tasks.runtime.stage import stage
from tasks.sample.stage import PACKAGED_CHAINS
from tasks.train import retraining
from thenwhat.errors import Paused, TransientError, describe
from thenwhat.models import is_baseline
from thenwhat.models.metr.config import RankerTraining
from thenwhat.nn.train_config import TrainConfig
from training import state
from training.data import Streamed
from training.jobs import train_model
from training.pretrained import BaseModel, share


# MERGED Get a pretrained model to where the workers can read it.
def for_workers(run: Run, base: BaseModel) -> Callable[[], Path]:
    """How a worker gets its folder. The driver alone calls the hub."""
    with run.display.progress(f"fetch {base.name}", 0):
        if run.cluster.address:
            return share(base, run.store).fetch
        base.fetch()
    return base.fetch


_VERSION = 1
_SECONDS_BETWEEN_LOOKS = 2


@stage
def train(
    run: Run,
    dataset: Manifest,
    base: BaseModel,
    config: TrainConfig,
    retrain: RetrainConfig,
    deadline: float,
    *,
    system: str,
    teacher: Manifest | None = None,
) -> Manifest:
    """A pupil always starts from its base, since it is exported rounded."""
    from_last = retrain.start == "last" and not run.is_forced("train") and not teacher
    last = retraining.last_model(run.store, system, base, config) if from_last else None
    if last and last.inputs["dataset"].digest == dataset.digest:
        return _named(run, system, run.reuse(last))
    parent = last if last and retraining.may_continue(run.store, last, dataset) else None
    key = _artifact_key(
        run.store, system, dataset, base, parent, teacher, config, run.recorded_artifact
    )
    # Checkpoints serve only a run with the same id and the very same examples.
    work = f"checkpoints/{key.artifact}-{dataset.digest[:8]}"
    data_sets, sizes = (dataset.details.get(key, []) for key in ("data_sets", "sizes"))
    settled = config.on(system, data_sets, sizes) if isinstance(config, RankerTraining) else config

    def build() -> Output:
        if run.is_forced("train"):
            state.unfinish(run.store, work)
        if state.finished(run.store, work) is None:
            if parent:
                fetch: Callable[[], Path] = partial(local_folder, run.store, parent.files["model"])
            else:
                fetch = for_workers(run, base)
            data = Streamed(run.store, dataset.files["train"], dataset.table("validation"))
            place = state.Place(run.store, work, f"tensorboard/{system}/{key.artifact}")
            taught = partial(local_folder, run.store, teacher.files["model"]) if teacher else None
            job = partial(train_model, system, fetch, data, settled, place, deadline, taught)
            steps_taken = partial(state.steps_taken, run.store, work)
            with (
                run.display.progress(f"train {system}", config.steps) as show,
                periodically(lambda: show(steps_taken()), _SECONDS_BETWEEN_LOOKS),
            ):
                _launch_until_stuck(run, job, work, config)
                if config.max_minutes and state.finished(run.store, work) is None:
                    raise Paused(
                        f"train {system}: paused at step {state.newest_step(run.store, work):,} "
                        f"of {config.steps:,}, after train.max_minutes, {config.max_minutes:g}."
                    )
        if (output := state.finished(run.store, work)) is None:
            raise TransientError("The trained model is not in the store.")
        state.clear(run.store, work)
        start = f"model {parent.artifact}" if parent else base.name
        chains = dataset.counts["training chains"]
        budget = f"{start}, {config.steps:,} steps of {config.batch_size}, {chains:,} chains"
        budget += f" with {' and '.join(data_sets)}" * bool(data_sets)
        packaged = dataset.counts.get(PACKAGED_CHAINS, 0) / chains
        if packaged:
            budget += f", {packaged:.0%} of them from the packaged stories"
        if (kept := output.details.get("kept_step", config.steps)) != config.steps:
            budget += f", best at step {kept:,}"
        if teacher:
            budget += f", taught by {teacher.details['budget'].partition(',')[0]}"
        if config.smoke_test:
            budget += ", a smoke test"
        details = {"budget": budget, "shares": {"corpus": 1 - packaged, "packaged": packaged}}
        return output.model_copy(update={"details": output.details | details})

    return _named(run, system, run.materialise(key, build))


def _artifact_key(
    store: Store,
    system: str,
    dataset: Manifest,
    base: BaseModel,
    parent: Manifest | None,
    teacher: Manifest | None,
    config: TrainConfig,
    recorded: str | None,
) -> ArtifactKey:
    """The inputs are every dataset that it learns from. Its parent's weights need not be kept."""
    others = {"continued": parent, "teacher": teacher}
    earlier = (one for model in others.values() if model for one in model.inputs.values())
    inputs = {f"earlier {one.artifact}": artifacts.load(store, one) for one in earlier}
    revisions = {"base": base.revision} | {key: one.digest for key, one in others.items() if one}
    inputs = {"dataset": dataset, **inputs}
    key = ArtifactKey("train", _VERSION, config.identity_for(system), inputs, revisions)
    return migrations.key_as_recorded(key, {"model": system, **config.identity()}, recorded)


def _named(run: Run, system: str, model: Manifest) -> Manifest:
    if run.is_outdated("train"):
        return model
    if names.may_take_name(model, names.named_model(run.store, system)):
        names.name_model(run.store, system, model)
    latest = names.named_model(run.store, names.LATEST)
    if latest is None or _standing(model) >= _standing(latest):
        names.name_model(run.store, names.LATEST, model)
    return model


def _standing(model: Manifest) -> tuple[bool, bool]:
    """`latest` moves to no smoke test from a real model, and to no baseline from another model."""
    return not names.is_smoke_test(model), not is_baseline(model.config["model"])


def _launch_until_stuck(run: Run, job: Callable[[], None], work: str, config: TrainConfig) -> None:
    """A long run may be pre-empted any number of times, so long as each time it gets further."""
    run.cluster.start()
    # After the start, which sets what Ray must find on import.
    from training.launcher import launch, rank_count

    while True:
        before = state.checkpoint_names(run.store, work)
        gpus = run.cluster.gpus()
        ranks = rank_count(run.cluster.workers, gpus, config.batch_size)
        try:
            return launch(
                job, ranks, gpus > 0, run.store, work, not run.cluster.address, config.stall_seconds
            )
        except Exception as error:
            if not is_retryable(error) or {*state.checkpoint_names(run.store, work)} <= {*before}:
                raise
            run.display.note(f"train: {describe(error)} Resuming from the last checkpoint.")
