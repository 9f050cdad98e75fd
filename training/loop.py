"""The one training loop: a plain function under `torch.distributed`, however that was started."""

import faulthandler
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice, pairwise

import numpy as np
import torch
import torch.distributed as dist

from storage import schemas
from storage.folders import write_folder
from storage.pulse import repeating
from storage.records import Output
from storage.store import Store
from thenwhat.errors import ThenwhatError
from training import checkpoint, saved
from training.config import LoopConfig
from training.data_order import batches
from training.engine import Engine
from training.history import Step, announce
from training.objective import Objective

_SECONDS_BETWEEN_ANNOUNCEMENTS = 2


def train(build: Callable[[], Objective], config: LoopConfig, store: Store, work: str) -> None:
    """Train from the newest checkpoint in `work`, if any. `saved.finished` then has the model."""
    leads = dist.get_rank() == 0
    with _exiting_if_hung(config.stall_seconds) as still_going, ExitStack() as announcing:
        torch.manual_seed(config.seed)
        objective = build()
        still_going()
        engine = Engine(objective, config)
        history = checkpoint.restore(engine, store, work)
        if leads:
            announcing.enter_context(
                repeating(
                    lambda: announce(store, work, len(history)), _SECONDS_BETWEEN_ANNOUNCEMENTS
                )
            )

        order = batches(objective.lengths, config.batch_size, config.seed, len(history))
        for indices, upcoming in islice(pairwise(order), max(0, config.steps - len(history))):
            still_going()
            history.append(_take_step(engine, config, len(history), indices, upcoming))
            if len(history) % config.checkpoint_every == 0:
                checkpoint.save(engine, store, work, history, config.keep_checkpoints)

        still_going()
        weights = checkpoint.gather(engine)
        if leads:
            files = {
                "model": write_folder(store, partial(objective.export, weights)),
                "history": store.write_rows((step._asdict() for step in history), schemas.HISTORY),
            }
            saved.finish(store, work, Output(files=files, counts={"steps": config.steps}))
        dist.barrier()


def _take_step(
    engine: Engine, config: LoopConfig, step: int, indices: list[int], upcoming: list[int]
) -> Step:
    started, rate = time.monotonic(), config.rate_at(step)
    # Seeding each step afresh makes a resumed run repeat the original, with no state to save.
    seeds = np.random.SeedSequence([config.seed, step, dist.get_rank()])
    torch.manual_seed(int(seeds.generate_state(1)[0]))
    loss = engine.step(indices, rate, upcoming)
    if not math.isfinite(loss):
        raise ThenwhatError(f"The loss is {loss} at step {step + 1}: lower the learning rate.")
    return Step(step + 1, loss, rate, time.monotonic() - started)


@contextmanager
def _exiting_if_hung(seconds: float) -> Iterator[Callable[[], None]]:
    """faulthandler's timer needs no interpreter lock, and logs where the rank was stuck."""

    def restart_timer() -> None:
        faulthandler.dump_traceback_later(seconds, exit=True, file=sys.__stderr__ or sys.stderr)

    restart_timer()
    try:
        yield restart_timer
    finally:
        faulthandler.cancel_dump_traceback_later()
