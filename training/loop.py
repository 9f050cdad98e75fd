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
from thenwhat.nn.objective import Objective, Weights
from thenwhat.nn.train_config import LoopConfig
from training import checkpoint, state
from training.backends import WEIGHTS
from training.data import Data
from training.engine import Engine
from training.failures import diverged, explaining_oom, watchdog
from training.state import Progress, RunPaths, Step
from training.tensorboard import TensorBoardLogger
from training.validation import validate

_PROGRESS_INTERVAL_SECONDS = 2
# Freed memory is kept for the next step, but it would fragment until none was left.
_STEPS_BETWEEN_TRIMS = 10


def train(
    build: Callable[[], Objective],
    data: Data,
    config: LoopConfig,
    paths: RunPaths,
    deadline: float = math.inf,
) -> None:
    """Train, resuming from the latest checkpoint if there is one. `state.finished` has the model.

    Once `time.time()` is past the deadline, it saves a checkpoint and returns with no model.
    """
    with watchdog(config.stall_seconds) as heartbeat, explaining_oom(), ExitStack() as stack:
        torch.manual_seed(config.seed)
        trainer = _Trainer(build(), data, config, paths, heartbeat)
        if dist.get_rank() == 0:
            trainer.start_logging(stack)
        start = trainer.progress.step
        batches = pairwise(data.batches(config.batch_size, config.seed, start))
        for examples, next_examples in islice(batches, max(0, config.steps - start)):
            heartbeat()
            trainer.train_step(examples, next_examples)
            step = trainer.progress.step
            if step % _STEPS_BETWEEN_TRIMS == 0:
                return_freed_memory()
            is_last = step == config.steps
            if config.validate_every and (is_last or step % config.validate_every == 0):
                trainer.validate()
            pauses = deadline < math.inf and trainer.engine.all_sum(time.time() > deadline) > 0
            is_best = trainer.progress.best_steps()[:1] == [step]
            if step % config.checkpoint_every == 0 or (not is_last and (is_best or pauses)):
                trainer.save_checkpoint()
            if pauses and not is_last:
                return
        heartbeat()
        trainer.export()


class _Trainer:
    def __init__(
        self,
        objective: Objective,
        data: Data,
        config: LoopConfig,
        paths: RunPaths,
        heartbeat: Callable[[], None],
    ) -> None:
        self._objective, self._data, self._config = objective, data, config
        self._store, self._work_dir, self._log_dir = paths
        self._heartbeat = heartbeat
        self._lr_schedule = objective.lr_schedule(config)
        self._logger: TensorBoardLogger | None = None
        heartbeat()
        self.engine, self.progress = Engine(objective, config), Progress()
        if latest := checkpoint.latest(self._store, self._work_dir):
            [example] = next(data.batches(1, config.seed, 0))
            checkpoint.restore(self.engine, self._store, latest, example)
            self.progress = Progress(history=latest.history, validations=latest.validations)

    def start_logging(self, stack: ExitStack) -> None:
        """Log to TensorBoard, and publish the step for the driver, until the stack closes."""
        logger = TensorBoardLogger(self._store, self._log_dir, self.progress.step + 1)
        self._logger = stack.enter_context(closing(logger))

        def publish_step() -> None:
            state.write_current_step(self._store, self._work_dir, self.progress.step)

        stack.enter_context(periodically(publish_step, _PROGRESS_INTERVAL_SECONDS))

    def train_step(self, examples: Sequence[Any], next_examples: Sequence[Any]) -> None:
        started, done = time.perf_counter(), self.progress.step
        # Seeding each step makes a resumed run repeat the original, with no RNG state to save.
        seeds = np.random.SeedSequence([self._config.seed, done, dist.get_rank()])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        lr = self._lr_schedule(done)
        loss = self.engine.step(examples, lr, next_examples)
        if not math.isfinite(loss):
            raise diverged(f"The loss is {loss} at step {done + 1}")
        seconds = time.perf_counter() - started
        self.progress.history.append(Step(done + 1, loss, lr, seconds))
        self._log(loss=loss, rate=lr, examples_per_second=len(examples) / seconds)

    def validate(self) -> None:
        score = validate(self.engine, self._objective, self._data, self._heartbeat)
        if score is not None:
            self.progress.validations[self.progress.step] = score
            self._log(validation=score)

    def save_checkpoint(self) -> None:
        if self._logger:
            self._logger.upload()
        keep = self._config.keep_checkpoints
        checkpoint.save(self.engine, self._store, self._work_dir, self.progress, keep)

    def export(self) -> None:
        """Store the best weights as the finished model."""
        last_weights = checkpoint.gather(self.engine, WEIGHTS, self.progress.step)
        if dist.get_rank() == 0:
            step, weights = self._best(last_weights)
            weights = self._objective.calibrate(weights, self._validation_examples())
            history = (row._asdict() for row in self.progress.history)
            output = Output(
                files={
                    "model": write_folder(self._store, partial(self._objective.export, weights)),
                    "history": self._store.write_rows(history, schemas.HISTORY),
                },
                counts={"steps": self._config.steps},
                details={"kept_step": step, "validations": self.progress.validations},
            )
            state.mark_finished(self._store, self._work_dir, output)
        dist.barrier()

    def _validation_examples(self) -> Iterator[Sequence[Any]]:
        for examples in self._data.validation():
            self._heartbeat()
            yield examples

    def _best(self, last_weights: Weights) -> tuple[int, Weights]:
        """The best step whose checkpoint is intact, and its weights."""
        for step in self.progress.best_steps():
            if step == self.progress.step:
                break
            if weights := checkpoint.weights_at(self._store, self._work_dir, step):
                return step, weights
        return self.progress.step, last_weights

    def _log(self, **scalars: float) -> None:
        if self._logger:
            self._logger.log(self.progress.step, scalars)
