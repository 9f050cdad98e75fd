"""The backends that run a model and its optimizer: DeepSpeed ZeRO, or one plain process."""

import os
from typing import Any, Protocol

import torch
import torch.distributed as dist
from torch import Tensor, nn

from thenwhat.devices import disable_cudnn_attention, trains_on_gpu
from thenwhat.malloc import keep_freed_memory
from thenwhat.nn.cpu_bf16 import use_bf16_linears
from thenwhat.nn.train_config import LoopConfig

WEIGHTS = "weights"
_THREADS_BESIDE_A_GPU = 2


class Backend(Protocol):
    device: torch.device

    def __call__(self, **inputs: Any) -> Tensor: ...

    def backward(self, loss: Tensor) -> None:
        """Accumulate gradients. The losses of all ranks and micro-batches sum to the step's."""

    def step(self, is_last: bool) -> None:
        """End a micro-batch, and after the last one update the weights."""

    def gather(self, parameter: nn.Parameter, key: str) -> Tensor:
        """The full tensor of `WEIGHTS` or of one of Adam's moments. Every rank must call this."""

    def assign(self, parameter: nn.Parameter, key: str, value: Tensor) -> None:
        """Set what `gather` gives."""


def create_backend(
    model: nn.Module, optimizer: Any, config: LoopConfig, grad_accum_steps: int
) -> Backend:
    if on_gpu := trains_on_gpu():
        disable_cudnn_attention()
        if not config.offload_optimizer:
            # The CPU only builds batches, whose small tensors are slower on many threads.
            torch.set_num_threads(min(torch.get_num_threads(), _THREADS_BESIDE_A_GPU))
    # Emulated, as on many CPUs, bf16 can be 60 times slower than fp32.
    has_bf16 = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    bf16 = has_bf16 if config.precision == "auto" else config.precision == "bf16"
    if dist.get_world_size() == 1 and not on_gpu:
        return _SingleProcess(model, optimizer, config, bf16)
    return _ZeroBackend(model, optimizer, config, grad_accum_steps, bf16)


class _ZeroBackend:
    def __init__(
        self,
        model: nn.Module,
        optimizer: Any,
        config: LoopConfig,
        grad_accum_steps: int,
        bf16: bool,
    ) -> None:
        import deepspeed

        os.environ.setdefault("LOCAL_RANK", "0")
        # Otherwise the first start on a CPU compiles this optional operator for a minute.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        self._zero = deepspeed.utils
        self._micro_batches = dist.get_world_size() * grad_accum_steps
        # DeepSpeed rounds the weights to bf16 before it clones its fp32 masters from them.
        trained = (p for p in model.parameters() if p.requires_grad and bf16)
        unrounded = [(parameter, parameter.data) for parameter in trained]
        self._engine, *_ = deepspeed.initialize(
            model=model,
            optimizer=optimizer,
            config={
                "train_micro_batch_size_per_gpu": -(-config.batch_size // self._micro_batches),
                "gradient_accumulation_steps": grad_accum_steps,
                "gradient_clipping": config.max_gradient_norm,
                "zero_optimization": {
                    "stage": config.zero_stage,
                    "reduce_bucket_size": 50_000_000,
                    "offload_optimizer": {"device": "cpu"} if config.offload_optimizer else None,
                },
                # DeepSpeed's own Adam for the CPU needs a compiler on every node.
                "zero_force_ds_cpu_optimizer": False,
                "bf16": {"enabled": bf16},
                "data_types": {"grad_accum_dtype": "fp32"},
            },
        )
        self.device = self._engine.device
        for parameter, weights in unrounded:
            self.assign(parameter, WEIGHTS, weights.to(self.device))

    def __call__(self, **inputs: Any) -> Tensor:
        return self._engine(**inputs)

    def backward(self, loss: Tensor) -> None:
        self._engine.backward(loss * self._micro_batches)  # which DeepSpeed divides by

    def step(self, is_last: bool) -> None:
        self._engine.step()

    def gather(self, parameter: nn.Parameter, key: str) -> Tensor:
        if key == WEIGHTS:
            return self._zero.safe_get_full_fp32_param(parameter)
        return self._zero.safe_get_full_optimizer_state(parameter, key)

    def assign(self, parameter: nn.Parameter, key: str, value: Tensor) -> None:
        if (shard := getattr(parameter, "ds_tensor", None)) is not None:
            # ZeRO 3's own way to set a full tensor fails unless the ranks divide its size.
            padding = dist.get_world_size() * shard.numel() - value.numel()
            shards = nn.functional.pad(value.flatten(), (0, padding)).view(-1, shard.numel())
            if key == WEIGHTS:
                self._zero.safe_set_local_fp32_param(parameter, shards[dist.get_rank()])
            else:
                self._zero.safe_set_local_optimizer_state(parameter, shards[dist.get_rank()], key)
        elif key == WEIGHTS:
            self._zero.safe_set_full_fp32_param(parameter, value)
        else:
            self._zero.safe_set_full_optimizer_state(parameter, value, key)


class _SingleProcess:
    """For one rank on a CPU, where ZeRO has nothing to partition and would only copy tensors."""

    device = torch.device("cpu")

    def __init__(self, model: nn.Module, optimizer: Any, config: LoopConfig, bf16: bool) -> None:
        self._model, self._optimizer, self._max_norm = model, optimizer, config.max_gradient_norm
        if bf16:
            use_bf16_linears(model)
        keep_freed_memory()

    def __call__(self, **inputs: Any) -> Tensor:
        return self._model(**inputs)

    def backward(self, loss: Tensor) -> None:
        loss.backward()

    def step(self, is_last: bool) -> None:
        if is_last:
            grads = [p.grad.flatten() for p in self._model.parameters() if p.grad is not None]
            norm = torch.stack([grad.dot(grad) for grad in grads]).sum().sqrt()
            nn.utils.clip_grads_with_norm_(self._model.parameters(), self._max_norm, norm)
            self._optimizer.step()
            self._optimizer.zero_grad()

    def gather(self, parameter: nn.Parameter, key: str) -> Tensor:
        return parameter.detach() if key == WEIGHTS else self._optimizer.state[parameter][key]

    def assign(self, parameter: nn.Parameter, key: str, value: Tensor) -> None:
        self.gather(parameter, key).copy_(value)
