"""The one training loop: a plain function under `torch.distributed`, however that was started."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
import torch
import torch.distributed as dist

from storage import schemas
from storage.folders import write_folder
from storage.leases import periodically
from storage.records import Output
from thenwhat.malloc import return_freed_memory
from thenwhat.nn.objective import Calibrated, Objective, Validated
from thenwhat.nn.train_config import LoopConfig
from training import checkpoint, state
from training.backends import WEIGHTS
from training.data import Data
from training.engine import Engine
from training.failures import diverged, exiting_if_hung, explaining_lack_of_memory
from training.state import Place, Progress, Step, announce
from training.tensorboard import Board


# MERGED Score the weights as they are now on the validation examples, each rank taking its share.
def validate(
    engine: Engine, objective: Validated, data: Data, still_going: Callable[[], None]
) -> float | None:
    """The mean from 0 to 100, or None if there is nothing to score."""
    weights = {name: engine.learner.whole(one, WEIGHTS) for name, one in engine.parameters.items()}
    own = (part[dist.get_rank() :: dist.get_world_size()] for part in data.validation())
    total, count = 0.0, 0
    for score in objective.scores(weights, own):
        still_going()
        total, count = total + score, count + 1
    total, examples = engine.sum(total), engine.sum(count)
    # Rounded, so that how the examples were shared out cannot break a tie.
    return round(100 * total / examples, 4) if examples else None


_SECONDS_BETWEEN_ANNOUNCEMENTS = 2
# Freed memory is kept for the next step, but its gaps would grow until none was left.
_STEPS_BETWEEN_TRIMS = 10


def train(
    build: Callable[[], Objective],
    data: Data,
    config: LoopConfig,
    place: Place,
    deadline: float = math.inf,
) -> None:
    """Train from the newest checkpoint, if any. `saved.finished` then has the model.

    Once `time.time()` is past the deadline, it makes a checkpoint and returns with no model.
    """
    with (
        exiting_if_hung(config.stall_seconds) as still_going,
        explaining_lack_of_memory(),
        ExitStack() as watching,
    ):
        torch.manual_seed(config.seed)
        run = _Run(build(), data, config, place, still_going)
        if dist.get_rank() == 0:
            run.start_reporting(watching)
        order = pairwise(data.batches(config.batch_size, config.seed, run.progress.step))
        for examples, upcoming in islice(order, max(0, config.steps - run.progress.step)):
            still_going()
            run.take_step(examples, upcoming)
            step = run.progress.step
            if step % _STEPS_BETWEEN_TRIMS == 0:
                return_freed_memory()
            is_last = step == config.steps
            if config.validate_every and (is_last or step % config.validate_every == 0):
                run.validate()
            pauses = deadline < math.inf and run.engine.sum(time.time() > deadline) > 0
            is_best = run.progress.best_first()[:1] == [step]
            if step % config.checkpoint_every == 0 or (not is_last and (is_best or pauses)):
                run.save()
            if pauses and not is_last:
                return
        still_going()
        run.finish()


class _Run:
    def __init__(
        self,
        objective: Objective,
        data: Data,
        config: LoopConfig,
        place: Place,
        still_going: Callable[[], None],
    ) -> None:
        self._objective, self._data, self._config, self._place = objective, data, config, place
        self._still_going = still_going
        self._board: Board | None = None
        still_going()
        self.engine, self.progress = Engine(objective, config), Progress()
        if found := checkpoint.newest(place.store, place.work):
            [example] = next(data.batches(1, config.seed, 0))
            checkpoint.restore(self.engine, place.store, found, example)
            self.progress = Progress(history=found.history, validations=found.validations)

    def start_reporting(self, until: ExitStack) -> None:
        store, work, board = self._place
        self._board = until.enter_context(closing(Board(store, board, self.progress.step + 1)))
        until.enter_context(
            periodically(
                lambda: announce(store, work, self.progress.step), _SECONDS_BETWEEN_ANNOUNCEMENTS
            )
        )

    def take_step(self, examples: Sequence[Any], upcoming: Sequence[Any]) -> None:
        started, taken = time.perf_counter(), self.progress.step
        # Seeding each step afresh makes a resumed run repeat the original, with no state to save.
        seeds = np.random.SeedSequence([self._config.seed, taken, dist.get_rank()])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        loss = self.engine.step(examples, rate := self._config.rate_at(taken), upcoming)
        if not math.isfinite(loss):
            raise diverged(f"The loss is {loss} at step {taken + 1}")
        seconds = time.perf_counter() - started
        self.progress.history.append(Step(taken + 1, loss, rate, seconds))
        self._show(loss=loss, rate=rate, examples_per_second=len(examples) / seconds)

    def validate(self) -> None:
        if isinstance(self._objective, Validated):
            score = validate(self.engine, self._objective, self._data, self._still_going)
            if score is not None:
                self.progress.validations[self.progress.step] = score
                self._show(validation=score)

    def save(self) -> None:
        if self._board:
            self._board.upload()
        store, work, _ = self._place
        checkpoint.save(self.engine, store, work, self.progress, self._config.keep_checkpoints)

    def finish(self) -> None:
        store, work, _ = self._place
        last = checkpoint.gather(self.engine, WEIGHTS, self.progress.step)
        if dist.get_rank() == 0:
            step, weights = self._best(last)
            if isinstance(self._objective, Calibrated):
                weights = self._objective.calibrated(weights, self._validation_parts())
            steps = (one._asdict() for one in self.progress.history)
            files = {
                "model": write_folder(store, partial(self._objective.export, weights)),
                "history": store.write_rows(steps, schemas.HISTORY),
            }
            details = {"kept_step": step, "validations": self.progress.validations}
            counts = {"steps": self._config.steps}
            state.finish(store, work, Output(files=files, counts=counts, details=details))
        dist.barrier()

    def _validation_parts(self) -> Iterator[Sequence[Any]]:
        for part in self._data.validation():
            self._still_going()
            yield part

    def _best(self, last: dict[str, torch.Tensor]) -> tuple[int, dict[str, torch.Tensor]]:
        """If the best checkpoint has been damaged since, the next best that is still there."""
        for step in self.progress.best_first():
            if step == self.progress.step:
                break
            if weights := checkpoint.weights_at(self._place.store, self._place.work, step):
                return step, weights
        return self.progress.step, last

    def _show(self, **values: float) -> None:
        if self._board:
            self._board.add(self.progress.step, values)
