"""A model wrapped in DeepSpeed ZeRO, on whichever device this rank has."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import deepspeed
import numpy as np
import torch
import torch.distributed as dist

from training.config import LoopConfig
from training.objective import Batch, Objective


class Engine:
    def __init__(self, objective: Objective, config: LoopConfig) -> None:
        self._objective = objective
        self._ranks = dist.get_world_size()
        share = math.ceil(config.batch_size / self._ranks)
        self._passes = math.ceil(share / config.micro_batch_size)
        self._own_share = lru_cache(maxsize=1)(self._make_own_share)
        self.parameters = {
            name: parameter
            for name, parameter in objective.model.named_parameters()
            if parameter.requires_grad
        }
        self.adam = self._adam(config)
        os.environ.setdefault("LOCAL_RANK", "0")
        # Otherwise the first start on a CPU compiles this optional operator for a minute.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        self._zero, *_ = deepspeed.initialize(
            model=objective.model.train(),
            optimizer=self.adam,
            config={
                "train_micro_batch_size_per_gpu": math.ceil(share / self._passes),
                "gradient_accumulation_steps": self._passes,
                "gradient_clipping": config.max_gradient_norm,
                "zero_optimization": {"stage": config.zero_stage, "reduce_bucket_size": 50_000_000},
                # On a CPU bf16 can be 60 times slower than fp32.
                "bf16": {"enabled": torch.cuda.is_available() and torch.cuda.is_bf16_supported()},
            },
        )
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

    def step(self, indices: Sequence[int], rate: float, upcoming: Sequence[int] = ()) -> float:
        """Learn from one global batch, of which this rank takes its share. Returns the loss.

        The `upcoming` batch is tokenised while a GPU is still busy with this one.
        """
        for group in self.adam.param_groups:
            group["lr"] = rate * group["rate_scale"]
        work = self._own_share(tuple(indices))
        total_weight = self._sum(sum(batch.weight for batch, counts in work if counts))
        losses = []
        for batch, counts in work:
            inputs = {name: value.to(self._zero.device) for name, value in batch.inputs.items()}
            part = self._zero(**inputs) * (counts / total_weight)
            # DeepSpeed averages over ranks and passes; the weights above already did.
            self._zero.backward(part * self._ranks * self._passes)
            losses.append(part.detach())
            if upcoming and len(losses) == len(work):
                self._own_share(tuple(upcoming))
            self._zero.step()
        return self._sum(sum(loss.item() for loss in losses))

    def _make_own_share(self, indices: tuple[int, ...]) -> list[tuple[Batch, bool]]:
        parts = np.array_split(indices[dist.get_rank() :: self._ranks], self._passes)
        # Every rank must make every pass, so one with nothing left makes a weightless pass.
        return [(self._objective.batch(p.tolist() or indices[:1]), bool(p.size)) for p in parts]

    def _sum(self, value: float) -> float:
        total = torch.tensor(value, dtype=torch.float64, device=self._zero.device)
        dist.all_reduce(total)
        return total.item()
