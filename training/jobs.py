"""The functions that each rank runs. They import late, since DeepSpeed picks a device on import."""

import math
from collections.abc import Callable
from pathlib import Path

from storage.store import Store
from thenwhat.models.spec import Hyperparameters
from training.data import Data
from training.state import RunPaths


def rank_count(workers: int | None, gpus: int, batch_size: int) -> int:
    """The world size: by default a rank for each GPU, or else one with all its node's cores."""
    # More ranks than GPUs would wait for ever, and more than examples would have no work.
    return min(workers or gpus or 1, gpus or batch_size, batch_size)


def train_model(
    hparams: Hyperparameters,
    fetch_base: Callable[[], Path],
    data: Data,
    paths: RunPaths,
    deadline: float = math.inf,
    fetch_teacher: Callable[[], Path] | None = None,
) -> None:
    from thenwhat.nn.objective import Objective
    from training.loop import train

    def build() -> Objective:
        teacher = fetch_teacher() if fetch_teacher else None
        return hparams.spec.objective(fetch_base(), hparams, teacher)

    train(build, data, hparams.train, paths, deadline)


def run_smoke_test(zero_stage: int, store: Store, work_dir: str) -> None:
    from training import smoke_test

    smoke_test.all_reduce(store, work_dir)
    smoke_test.checkpoint_round_trip(zero_stage, store, work_dir)
