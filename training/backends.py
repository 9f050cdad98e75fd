"""What turns gradients into new weights: DeepSpeed ZeRO, unless there is nothing for it to do."""

import os
from typing import Any, Protocol

import torch
import torch.distributed as dist
from torch import Tensor, nn

from thenwhat.devices import disable_cudnn_attention, trains_on_gpu
from thenwhat.malloc import keep_freed_memory
from thenwhat.nn.cpu_bf16 import multiply_in_bf16
from thenwhat.nn.train_config import LoopConfig

WEIGHTS = "weights"
_THREADS_BESIDE_A_GPU = 2


class Learner(Protocol):
    device: torch.device

    def __call__(self, **inputs: Any) -> Tensor: ...

    def backward(self, loss: Tensor) -> None:
        """The losses of all ranks and passes add up to that of the step."""

    def end_pass(self, is_last: bool) -> None: ...

    def whole(self, parameter: nn.Parameter, part: str) -> Tensor:
        """`part` is `WEIGHTS` or one of Adam's moments. Every rank must call this."""

    def set_whole(self, parameter: nn.Parameter, part: str, value: Tensor) -> None: ...


def learner_for(model: nn.Module, adam: Any, config: LoopConfig, passes: int) -> Learner:
    if on_gpu := trains_on_gpu():
        disable_cudnn_attention()
        if not config.offload_optimizer:
            # The CPU only builds batches, whose small tensors are slower on many threads.
            torch.set_num_threads(min(torch.get_num_threads(), _THREADS_BESIDE_A_GPU))
    # Emulated, as on many CPUs, bf16 can be 60 times slower than fp32.
    has_bf16 = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    bf16 = has_bf16 if config.precision == "auto" else config.precision == "bf16"
    if dist.get_world_size() == 1 and not on_gpu:
        return _Alone(model, adam, config, bf16)
    return _Zero(model, adam, config, passes, bf16)


class _Zero:
    def __init__(
        self, model: nn.Module, adam: Any, config: LoopConfig, passes: int, bf16: bool
    ) -> None:
        import deepspeed

        os.environ.setdefault("LOCAL_RANK", "0")
        # Otherwise the first start on a CPU compiles this optional operator for a minute.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        self._parts = deepspeed.utils
        self._shares = dist.get_world_size() * passes
        # DeepSpeed rounds the weights to bf16 before it clones its fp32 masters from them.
        trained = (one for one in model.parameters() if one.requires_grad and bf16)
        unrounded = [(parameter, parameter.data) for parameter in trained]
        self._engine, *_ = deepspeed.initialize(
            model=model,
            optimizer=adam,
            config={
                "train_micro_batch_size_per_gpu": -(-config.batch_size // self._shares),
                "gradient_accumulation_steps": passes,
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
            self.set_whole(parameter, WEIGHTS, weights.to(self.device))

    def __call__(self, **inputs: Any) -> Tensor:
        return self._engine(**inputs)

    def backward(self, loss: Tensor) -> None:
        self._engine.backward(loss * self._shares)  # which DeepSpeed divides by

    def end_pass(self, is_last: bool) -> None:
        self._engine.step()

    def whole(self, parameter: nn.Parameter, part: str) -> Tensor:
        if part == WEIGHTS:
            return self._parts.safe_get_full_fp32_param(parameter)
        return self._parts.safe_get_full_optimizer_state(parameter, part)

    def set_whole(self, parameter: nn.Parameter, part: str, value: Tensor) -> None:
        if (own := getattr(parameter, "ds_tensor", None)) is not None:
            # ZeRO 3's own way to set a whole tensor fails unless the ranks divide its size.
            padding = dist.get_world_size() * own.numel() - value.numel()
            pieces = nn.functional.pad(value.flatten(), (0, padding)).view(-1, own.numel())
            if part == WEIGHTS:
                self._parts.safe_set_local_fp32_param(parameter, pieces[dist.get_rank()])
            else:
                self._parts.safe_set_local_optimizer_state(parameter, pieces[dist.get_rank()], part)
        elif part == WEIGHTS:
            self._parts.safe_set_full_fp32_param(parameter, value)
        else:
            self._parts.safe_set_full_optimizer_state(parameter, value, part)


class _Alone:
    """One rank on a CPU has nothing to share out, and ZeRO would only copy its tensors about."""

    device = torch.device("cpu")

    def __init__(self, model: nn.Module, adam: Any, config: LoopConfig, bf16: bool) -> None:
        self._model, self._adam, self._max_norm = model, adam, config.max_gradient_norm
        if bf16:
            multiply_in_bf16(model)
        keep_freed_memory()

    def __call__(self, **inputs: Any) -> Tensor:
        return self._model(**inputs)

    def backward(self, loss: Tensor) -> None:
        loss.backward()

    def end_pass(self, is_last: bool) -> None:
        if is_last:
            flat = [one.grad.flatten() for one in self._model.parameters() if one.grad is not None]
            norm = torch.stack([one.dot(one) for one in flat]).sum().sqrt()
            nn.utils.clip_grads_with_norm_(self._model.parameters(), self._max_norm, norm)
            self._adam.step()
            self._adam.zero_grad()

    def whole(self, parameter: nn.Parameter, part: str) -> Tensor:
        return parameter.detach() if part == WEIGHTS else self._adam.state[parameter][part]

    def set_whole(self, parameter: nn.Parameter, part: str, value: Tensor) -> None:
        self.whole(parameter, part).copy_(value)
