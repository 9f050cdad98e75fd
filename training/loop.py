"""The one training loop: a plain function under `torch.distributed`, however that was started."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist

from thenwhat.errors import ThenwhatError
from training import checkpoint, history
from training.config import LoopConfig
from training.data_order import batches
from training.engine import Engine
from training.objective import Objective


def train(build: Callable[[], Objective], config: LoopConfig, work: Path, export: Path) -> None:
    """Train from the newest checkpoint in `work`, or from the start, and write to `export`."""
    torch.manual_seed(config.seed)
    objective = build()
    engine = Engine(objective, config)
    first_step = checkpoint.restore(engine, work)
    leads = dist.get_rank() == 0
    if leads:
        history.rewind(work, first_step)

    order = batches(objective.lengths, config.batch_size, config.seed, first_step)
    for step, indices in zip(range(first_step, config.steps), order, strict=False):
        started, rate, taken = time.monotonic(), config.rate_at(step), step + 1
        _seed_dropout(config.seed, step)
        loss = engine.step(indices, rate)
        if not math.isfinite(loss):
            raise ThenwhatError(f"The loss is {loss} at step {taken}: lower the learning rate.")
        if leads:
            history.append(work, history.Step(taken, loss, rate, time.monotonic() - started))
        if taken % config.checkpoint_every == 0:
            checkpoint.save(engine, work, taken)

    weights = checkpoint.gather(engine)
    if leads:
        objective.export(weights, export)
    dist.barrier()


def _seed_dropout(seed: int, step: int) -> None:
    """Seeding each step afresh makes a resumed run repeat the original, with no state to save."""
    torch.manual_seed(
        int(np.random.SeedSequence([seed, step, dist.get_rank()]).generate_state(1)[0])
    )
