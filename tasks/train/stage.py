"""The train stage: find or train one model, and point the store's names at it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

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
from tasks.train.local_rank import LocalRank, trains_locally
from thenwhat.errors import Paused, TransientError, describe
from thenwhat.models import is_baseline
from thenwhat.models.spec import Hyperparameters
from thenwhat.nn.train_config import TrainConfig
from training import state
from training.data import Streamed
from training.jobs import rank_count, train_model
from training.pretrained import PretrainedModel, share

_VERSION = 1
_POLL_SECONDS = 2


class TrainingInputs(NamedTuple):
    """All that decides a model."""

    hparams: Hyperparameters
    dataset: Manifest
    base: PretrainedModel
    parent: Manifest | None = None  # an earlier model to start from, in place of the base
    teacher: Manifest | None = None


@stage
def train(
    run: Run,
    dataset: Manifest,
    base: PretrainedModel,
    hparams: Hyperparameters,
    retrain: RetrainConfig,
    deadline: float,
    local_rank: LocalRank,
    *,
    system: str,
    teacher: Manifest | None = None,
) -> Manifest:
    # A student always starts from its base, since it is exported quantized.
    from_last = retrain.start == "last" and not run.is_forced("train") and not teacher
    last = retraining.last_model(run.store, base, hparams) if from_last else None
    if last and last.inputs["dataset"].digest == dataset.digest:
        return _update_names(run, system, run.reuse(last))
    parent = last if last and retraining.may_continue(run.store, last, dataset) else None
    inputs = TrainingInputs(hparams, dataset, base, parent, teacher)
    key = artifact_key(run.store, inputs, run.recorded_artifact)
    paths = state.RunPaths(
        run.store,
        # Checkpoints serve only a run with the same id and the very same examples.
        work_dir=f"checkpoints/{key.artifact}-{dataset.digest[:8]}",
        log_dir=f"tensorboard/{system}/{key.artifact}",
    )

    def build() -> Output:
        if run.is_forced("train"):
            state.unmark_finished(run.store, paths.work_dir)
        if state.finished(run.store, paths.work_dir) is None:
            _run_training(run, inputs, paths, deadline, local_rank)
        if (output := state.finished(run.store, paths.work_dir)) is None:
            raise TransientError("The trained model is not in the store.")
        state.clear(run.store, paths.work_dir)
        return output.model_copy(update={"details": output.details | _details(inputs, output)})

    return _update_names(run, system, run.materialise(key, build))


def artifact_key(store: Store, inputs: TrainingInputs, recorded: str | None) -> ArtifactKey:
    """A model's inputs are every dataset that it learns from, so its parent need not be kept."""
    datasets, revisions = {"dataset": inputs.dataset}, {"base": inputs.base.revision}
    for role, model in (("continued", inputs.parent), ("teacher", inputs.teacher)):
        if model:
            revisions[role] = model.digest
            for earlier in model.inputs.values():
                datasets[f"earlier {earlier.artifact}"] = artifacts.load(store, earlier)
    key = ArtifactKey("train", _VERSION, inputs.hparams.identity(), datasets, revisions)
    return migrations.key_as_recorded(key, inputs.hparams.full_identity(), recorded)


def for_workers(run: Run, base: PretrainedModel) -> Callable[[], Path]:
    """Fetch a pretrained model, and return how a worker gets its folder without the hub."""
    with run.display.progress(f"fetch {base.name}", 0):
        if run.cluster.address:
            return share(base, run.store).fetch
        base.fetch()
    return base.fetch


def _run_training(
    run: Run, inputs: TrainingInputs, paths: state.RunPaths, deadline: float, local_rank: LocalRank
) -> None:
    hparams, dataset, base, parent, teacher = inputs
    sources, chain_sizes = (dataset.details.get(key, []) for key in ("data_sets", "sizes"))
    job = partial(
        train_model,
        hparams.spec.for_dataset(hparams, sources, chain_sizes),
        _fetcher(run.store, parent) if parent else for_workers(run, base),
        Streamed(run.store, dataset.files["train"], dataset.table("validation")),
        paths,
        deadline,
        _fetcher(run.store, teacher) if teacher else None,
    )
    label, config, work_dir = f"train {hparams.spec.name}", hparams.train, paths.work_dir
    if trains_locally(run.cluster, config.batch_size):
        launch = partial(local_rank.run, job)
    else:
        launch = partial(_launch_on_ray, run, job, work_dir, config)
    with (
        run.display.progress(label, config.steps) as show,
        periodically(lambda: show(state.current_step(run.store, work_dir)), _POLL_SECONDS),
    ):
        _launch_while_progressing(run, launch, work_dir)
        if config.max_minutes and state.finished(run.store, work_dir) is None:
            raise Paused(
                f"{label}: paused at step {state.latest_step(run.store, work_dir):,} "
                f"of {config.steps:,}, after train.max_minutes, {config.max_minutes:g}."
            )


def _fetcher(store: Store, model: Manifest) -> Callable[[], Path]:
    return partial(local_folder, store, model.files["model"])


def _launch_while_progressing(run: Run, launch: Callable[[], None], work_dir: str) -> None:
    """Relaunch a pre-empted job any number of times, so long as each saves a new checkpoint."""
    while True:
        before = set(state.checkpoint_names(run.store, work_dir))
        try:
            return launch()
        except Exception as error:
            if not is_retryable(error) or before >= set(
                state.checkpoint_names(run.store, work_dir)
            ):
                raise
            run.display.note(f"train: {describe(error)} Resuming from the last checkpoint.")


def _launch_on_ray(run: Run, job: Callable[[], None], work_dir: str, config: TrainConfig) -> None:
    run.cluster.start()
    # After the start, which sets what Ray must find on import.
    from training.launcher import launch

    gpus, embedded = run.cluster.gpus(), not run.cluster.address
    ranks = rank_count(run.cluster.workers, gpus, config.batch_size)
    launch(job, ranks, gpus > 0, run.store, work_dir, embedded, config.stall_seconds)


def _details(inputs: TrainingInputs, output: Output) -> dict[str, Any]:
    """What a model was trained on, for the report."""
    config, dataset = inputs.hparams.train, inputs.dataset
    base = inputs.base
    base_name = f"fine-tuned from {base.name}" if base.record else base.name
    start = f"model {inputs.parent.artifact}" if inputs.parent else base_name
    chains = dataset.counts["training chains"]
    budget = f"{start}, {config.steps:,} steps of {config.batch_size}, {chains:,} chains"
    if sources := dataset.details.get("data_sets"):
        budget += f" with {' and '.join(sources)}"
    if packaged := dataset.counts.get(PACKAGED_CHAINS, 0) / chains:
        budget += f", {packaged:.0%} of them from the packaged stories"
    if (kept_step := output.details.get("kept_step", config.steps)) != config.steps:
        budget += f", best at step {kept_step:,}"
    if inputs.teacher:
        budget += f", taught by {inputs.teacher.details['budget'].partition(',')[0]}"
    if config.smoke_test:
        budget += ", a smoke test"
    details = {"budget": budget, "shares": {"corpus": 1 - packaged, "packaged": packaged}}
    details["base"] = base.name
    if base.record:
        details["base_record"] = base.record.model_dump(exclude_defaults=True)
    return details


def _update_names(run: Run, system: str, model: Manifest) -> Manifest:
    if run.is_outdated("train"):
        return model
    if names.may_take_name(model, names.named_model(run.store, system)):
        names.name_model(run.store, system, model)
    latest = names.named_model(run.store, names.LATEST)
    if latest is None or _precedence(model) >= _precedence(latest):
        names.name_model(run.store, names.LATEST, model)
    return model


def _precedence(model: Manifest) -> tuple[bool, bool]:
    """`latest` moves to no smoke test from a real model, and to no baseline from another model."""
    return not names.is_smoke_test(model), not is_baseline(model.config["model"])
