"""One rank's part in each step: its share of the batch, in as many passes as memory needs."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.distributed as dist

from thenwhat.devices import trains_on_gpu
from thenwhat.nn.objective import Batch, Objective
from thenwhat.nn.train_config import LoopConfig
from training.backends import learner_for

_Share = list[tuple[Batch, bool]]  # with whether it counts

_MICRO_BATCH_ON_A_CPU = 8
_USABLE_MEMORY = 0.8
# Bytes for each parameter: the weights, their fp32 masters, gradients and Adam's moments; and one
# example's activations, from a BART-large that held 36 GB with 128 of the paper's chains.
_STATE_BYTES, _EXAMPLE_BYTES = 20, 0.6


def micro_batch_size(memory: int, parameters: int) -> int:
    """The most examples that one pass can take, in so many bytes of a GPU."""
    left = _USABLE_MEMORY * memory - _STATE_BYTES * parameters
    return max(1, int(left / (_EXAMPLE_BYTES * parameters)))


def _sized_from_memory(objective: Objective) -> int:
    """By the GPU with the least free memory, since every rank must make as many passes."""
    if not trains_on_gpu():
        return _MICRO_BATCH_ON_A_CPU
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    free = torch.tensor(torch.cuda.mem_get_info(device)[0], device=device)
    dist.all_reduce(free, dist.ReduceOp.MIN)
    return micro_batch_size(int(free), sum(one.numel() for one in objective.model.parameters()))


class Engine:
    def __init__(self, objective: Objective, config: LoopConfig) -> None:
        self._objective = objective
        self._ranks = dist.get_world_size()
        share = math.ceil(config.batch_size / self._ranks)
        self._passes = math.ceil(share / (config.micro_batch_size or _sized_from_memory(objective)))
        self._prepared: tuple[Sequence[Any], _Share] | None = None
        self.parameters = {
            name: parameter
            for name, parameter in objective.model.named_parameters()
            if parameter.requires_grad
        }
        self.adam = self._adam(config)
        self.learner = learner_for(objective.model.train(), self.adam, config, self._passes)
        self._start_adam_state()

    def _start_adam_state(self) -> None:
        """ZeRO 1 and 2 index Adam's state once, when only the first group has taken a step."""
        for group in self.adam.param_groups:
            for partition in group["params"]:
                self.adam.state[partition] = {
                    "step": torch.zeros((), device=partition.device),
                    "exp_avg": torch.zeros_like(partition),
                    "exp_avg_sq": torch.zeros_like(partition),
                }

    def _adam(self, config: LoopConfig) -> torch.optim.AdamW:
        groups = defaultdict(list)
        for name, parameter in self.parameters.items():
            decay = config.weight_decay if parameter.ndim > 1 else 0.0
            groups[self._objective.rate_scale(name), decay].append(parameter)
        return torch.optim.AdamW(
            [
                {"params": parameters, "rate_scale": scale, "weight_decay": decay}
                for (scale, decay), parameters in groups.items()
            ],
            fused=True,
        )

    def step(self, examples: Sequence[Any], rate: float, upcoming: Sequence[Any] = ()) -> float:
        """Learn from one global batch, of which this rank takes its share. Returns the loss.

        The `upcoming` batch is tokenised while a GPU is still busy with this one.
        """
        for group in self.adam.param_groups:
            group["lr"] = rate * group["rate_scale"]
        work = self._own_share(examples)
        total_weight = self.sum(sum(batch.weight for batch, counts in work if counts))
        losses = []
        for batch, counts in work:
            inputs = {name: value.to(self.learner.device) for name, value in batch.inputs.items()}
            part = self.learner(**inputs) * (counts / total_weight)
            self.learner.backward(part)
            losses.append(part.detach())
            if upcoming and len(losses) == len(work):
                self._own_share(upcoming)
            self.learner.end_pass(is_last=len(losses) == len(work))
        return self.sum(sum(loss.item() for loss in losses))

    def sum(self, value: float) -> float:
        """Over all ranks."""
        total = torch.tensor(value, dtype=torch.float64, device=self.learner.device)
        dist.all_reduce(total)
        return total.item()

    def _own_share(self, examples: Sequence[Any]) -> _Share:
        if self._prepared is None or self._prepared[0] is not examples:
            own = np.arange(dist.get_rank(), len(examples), self._ranks)
            parts = [[examples[at] for at in part] for part in np.array_split(own, self._passes)]
            # Every rank must make every pass, so one with nothing left makes a weightless pass.
            share = [(self._objective.batch(part or examples[:1]), bool(part)) for part in parts]
            self._prepared = examples, share
        return self._prepared[1]
