"""Train: examples to a model, on Ray Train."""

import shutil
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from storage import names, schemas
from storage.artifacts import Recipe
from storage.records import Manifest, Output
from tasks.run import Run
from tasks.stage import stage
from thenwhat.errors import ThenwhatError
from training import history
from training.base_model import BaseModel
from training.config import TrainConfig

_VERSION = 1


@stage
def train(
    run: Run, system: str, dataset: Manifest, base: BaseModel, config: TrainConfig
) -> Manifest:
    settings = {"model": system, **config.identity()}
    recipe = Recipe("train", _VERSION, settings, {"dataset": dataset}, {"base": base.revision})
    # Checkpoints serve only a run with the same recipe and the very same examples.
    work = run.store.local_path(f"checkpoints/{recipe.artifact}-{dataset.digest[:8]}")

    def build() -> Output:
        with run.display.progress(f"fetch {base.name}", 0):
            base_folder = base.fetch()
        export = f"models/{recipe.artifact}-{uuid.uuid4().hex[:8]}"
        examples = [run.store.path(file.path) for file in dataset.files["train"]]
        with _alone_in(work), run.display.progress(f"train {system}", config.steps) as show:
            run.cluster.start()
            # After the start, which sets what Ray must find on import.
            from training.launcher import launch
            from training.objectives import OBJECTIVES

            objective = partial(OBJECTIVES[system], system, base_folder, examples, config)
            with _following(work, show):
                launch(objective, config, work, run.store.local_path(export), run.cluster.workers)
        steps = (step._asdict() for step in history.read(work))
        chains = dataset.counts["training chains"]
        budget = f"{base.name}, {config.steps:,} steps of {config.batch_size}, {chains:,} chains"
        return Output(
            files={
                "model": run.store.describe_folder(export),
                "history": run.store.write_rows(steps, schemas.HISTORY),
            },
            counts={"steps": config.steps},
            details={"budget": budget},
        )

    model = run.materialise(recipe, build, system)
    names.name_model(run.store, system, model)
    shutil.rmtree(work, ignore_errors=True)
    return model


@contextmanager
def _alone_in(work: Path) -> Iterator[None]:
    try:
        lock = FileLock(work / "lock").acquire(blocking=False)
    except Timeout:
        raise ThenwhatError("Another run is training this very model in this store.") from None
    with lock:
        yield


@contextmanager
def _following(work: Path, show: Callable[[int], None]) -> Iterator[None]:
    stopped = threading.Event()

    def follow() -> None:
        while not stopped.wait(2):
            show(history.steps_taken(work))

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        stopped.set()
        follower.join()
