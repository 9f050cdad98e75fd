"""What each rank runs. DeepSpeed picks its device on import, so that waits for the rank."""

import math
from collections.abc import Callable
from pathlib import Path

from storage.store import Store
from thenwhat.nn.train_config import TrainConfig
from training.data import Data
from training.state import Place


def train_model(
    system: str,
    fetch_base: Callable[[], Path],
    data: Data,
    config: TrainConfig,
    place: Place,
    deadline: float = math.inf,
    fetch_teacher: Callable[[], Path] | None = None,
) -> None:
    from thenwhat.nn.objective import Objective
    from training.loop import train
    from training.objectives import OBJECTIVES

    def build() -> Objective:
        teacher = [fetch_teacher()] if fetch_teacher else []
        return OBJECTIVES[system](system, fetch_base(), config, *teacher)

    train(build, data, config, place, deadline)


def rehearse(zero_stage: int, store: Store, work: str) -> None:
    from training import smoke_test

    smoke_test.all_reduce(store, work)
    smoke_test.checkpoint_round_trip(zero_stage, store, work)
