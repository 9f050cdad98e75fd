"""What each rank runs. DeepSpeed picks its device on import, so that waits for the rank."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pyarrow as pa

from storage.records import File
from storage.store import Store
from training.config import TrainConfig


def train_model(
    system: str,
    fetch_base: Callable[[], Path],
    examples: Sequence[File],
    config: TrainConfig,
    store: Store,
    work: str,
) -> None:
    from training.loop import train
    from training.objective import Objective
    from training.objectives import OBJECTIVES

    def build() -> Objective:
        table = pa.concat_tables(map(store.read_table, examples))
        return OBJECTIVES[system](system, fetch_base(), table, config)

    train(build, config, store, work)


def rehearse(zero_stage: int, store: Store, work: str) -> None:
    from training import rehearsal

    rehearsal.all_reduce(store, work)
    rehearsal.checkpoint_round_trip(zero_stage, store, work)
