"""Run a toy model through the real engine, to test a cluster before a long run does."""

from collections.abc import Sequence
from pathlib import Path

import torch
import torch.distributed as dist
from deepspeed import get_accelerator
from torch import Tensor, nn

from storage.records import Record
from storage.store import Store
from thenwhat.errors import ThenwhatError
from thenwhat.nn.objective import Batch, Objective, Weights
from thenwhat.nn.train_config import LoopConfig
from training import checkpoint
from training.engine import Engine
from training.state import Progress, Step

_WIDTH = 64


class _ToyLoss(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding, self.linear = nn.Embedding(_WIDTH, _WIDTH), nn.Linear(_WIDTH, _WIDTH)

    def forward(self, indices: Tensor) -> Tensor:
        return self.linear(self.embedding(indices % _WIDTH)).float().square().mean(dim=1).sum()


class _Toy(Objective):
    def __init__(self) -> None:
        self.model = _ToyLoss()

    def collate(self, examples: Sequence[int]) -> Batch:
        return Batch({"indices": torch.tensor(examples)}, len(examples))

    def export(self, weights: Weights, folder: Path) -> None:
        raise NotImplementedError("A smoke test makes no model.")


def all_reduce(store: Store, work_dir: str) -> None:
    """Check an all-reduce, and leave a record, so that the driver can tell what failed later."""
    ranks = dist.get_world_size()
    total = torch.full((2**20,), float(dist.get_rank()), device=get_accelerator().device_name())
    dist.all_reduce(total)
    if not (total == sum(range(ranks))).all():
        raise ThenwhatError(f"An all-reduce over {ranks} ranks gave a wrong sum.")
    if dist.get_rank() == 0:
        store.replace(f"{work_dir}/all-reduce.json", Record())


def checkpoint_round_trip(zero_stage: int, store: Store, work_dir: str) -> None:
    """Check that a second engine that loads the first one's checkpoint takes the same steps."""
    batch = range(2 * dist.get_world_size())
    config = LoopConfig(
        steps=1, batch_size=len(batch), learning_rate=0.01, warmup_steps=0, zero_stage=zero_stage
    )
    first, second = Engine(_Toy(), config), Engine(_Toy(), config)
    step = Step(1, first.step(batch, config.learning_rate), config.learning_rate, 0)
    checkpoint.save(first, store, work_dir, Progress(history=[step]), keep=1)
    if (saved := checkpoint.latest(store, work_dir)) is None:
        raise ThenwhatError("A checkpoint that was just written cannot be read.")
    checkpoint.restore(second, store, saved, any_example=0)
    for _ in range(2):
        expected, loss = (engine.step(batch, config.learning_rate) for engine in (first, second))
        if abs(expected - loss) > 1e-4:
            raise ThenwhatError(f"After a checkpoint the loss is {loss}, and not {expected}.")
