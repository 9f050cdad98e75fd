"""One rank's part in an optimizer step: its share of the batch, with gradient accumulation."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist

from thenwhat.devices import trains_on_gpu
from thenwhat.nn.objective import Batch, Objective
from thenwhat.nn.train_config import LoopConfig
from training.backends import create_backend

_CPU_MICRO_BATCH_SIZE = 8
_USABLE_MEMORY = 0.8
# Bytes for each parameter: the weights, their fp32 masters, gradients and Adam's moments; and one
# example's activations, from a BART-large that held 36 GB with 128 of the paper's chains.
_STATE_BYTES, _EXAMPLE_BYTES = 20, 0.6


class _MicroBatch(NamedTuple):
    batch: Batch
    is_real: bool  # false for a filler, which has no weight in the loss


class Engine:
    def __init__(self, objective: Objective, config: LoopConfig) -> None:
        self._objective = objective
        per_rank = math.ceil(config.batch_size / dist.get_world_size())
        size = config.micro_batch_size or _auto_micro_batch_size(objective)
        self._grad_accum_steps = math.ceil(per_rank / size)
        self._prefetched: tuple[Sequence[Any], list[_MicroBatch]] | None = None
        self.parameters = {
            name: parameter
            for name, parameter in objective.model.named_parameters()
            if parameter.requires_grad
        }
        self.optimizer = self._create_optimizer(config)
        self.backend = create_backend(
            objective.model.train(), self.optimizer, config, self._grad_accum_steps
        )
        self._initialize_optimizer_state()

    def step(self, examples: Sequence[Any], lr: float, next_examples: Sequence[Any] = ()) -> float:
        """Train on one global batch, of which this rank takes its share, and return the loss.

        `next_examples` are collated while a GPU is still busy with these.
        """
        for group in self.optimizer.param_groups:
            group["lr"] = lr * group["lr_multiplier"]
        micro_batches = self._micro_batches(examples)
        total_weight = self.all_sum(sum(batch.weight for batch, real in micro_batches if real))
        losses = []
        for number, (batch, is_real) in enumerate(micro_batches, start=1):
            inputs = {name: value.to(self.backend.device) for name, value in batch.inputs.items()}
            loss = self.backend(**inputs) * (1 / total_weight if is_real else 0.0)
            self.backend.backward(loss)
            losses.append(loss.detach())
            is_last = number == len(micro_batches)
            if is_last and next_examples:
                self._micro_batches(next_examples)
            self.backend.step(is_last)
        return self.all_sum(sum(loss.item() for loss in losses))

    def all_sum(self, value: float) -> float:
        """Sum a number over all ranks."""
        total = torch.tensor(value, dtype=torch.float64, device=self.backend.device)
        dist.all_reduce(total)
        return total.item()

    def _micro_batches(self, examples: Sequence[Any]) -> list[_MicroBatch]:
        if self._prefetched is None or self._prefetched[0] is not examples:
            share = np.arange(dist.get_rank(), len(examples), dist.get_world_size())
            micro_batches = []
            for indices in np.array_split(share, self._grad_accum_steps):
                # Every rank must run every micro-batch, so one with nothing left runs a filler.
                chunk = [examples[i] for i in indices]
                batch = self._objective.collate(chunk or examples[:1])
                micro_batches.append(_MicroBatch(batch, bool(chunk)))
            self._prefetched = examples, micro_batches
        return self._prefetched[1]

    def _create_optimizer(self, config: LoopConfig) -> torch.optim.AdamW:
        groups = defaultdict(list)
        for name, parameter in self.parameters.items():
            decay = config.weight_decay if parameter.ndim > 1 else 0.0
            groups[self._objective.lr_multiplier(name), decay].append(parameter)
        return torch.optim.AdamW(
            [
                {"params": parameters, "lr_multiplier": multiplier, "weight_decay": decay}
                for (multiplier, decay), parameters in groups.items()
            ],
            fused=True,
        )

    def _initialize_optimizer_state(self) -> None:
        # ZeRO 1 and 2 index Adam's state once, when only the first group has taken a step.
        for group in self.optimizer.param_groups:
            for partition in group["params"]:
                self.optimizer.state[partition] = {
                    "step": torch.zeros((), device=partition.device),
                    "exp_avg": torch.zeros_like(partition),
                    "exp_avg_sq": torch.zeros_like(partition),
                }


def micro_batch_size(memory: int, parameters: int) -> int:
    """The largest micro-batch that fits in so many bytes of a GPU."""
    for_activations = _USABLE_MEMORY * memory - _STATE_BYTES * parameters
    return max(1, int(for_activations / (_EXAMPLE_BYTES * parameters)))


def _auto_micro_batch_size(objective: Objective) -> int:
    if not trains_on_gpu():
        return _CPU_MICRO_BATCH_SIZE
    # By the GPU with the least free memory, since every rank must run as many micro-batches.
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    free = torch.tensor(torch.cuda.mem_get_info(device)[0], device=device)
    dist.all_reduce(free, dist.ReduceOp.MIN)
    return micro_batch_size(int(free), sum(p.numel() for p in objective.model.parameters()))
