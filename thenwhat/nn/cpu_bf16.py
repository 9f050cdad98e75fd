"""Run linear layers in bf16 on a CPU. Everything else stays in fp32."""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import linear, pad
from torch.overrides import TorchFunctionMode

# oneDNN compiles a kernel for each shape, so unpadded rows would cost more than bf16 saves.
_ROW_MULTIPLE = 64


def use_bf16_linears(model: nn.Module) -> None:
    """For training: the weights stay in fp32, and are cast at each call."""
    for module in model.modules():
        if isinstance(module, nn.Linear):
            module.forward = partial(  # type: ignore[method-assign]
                _bf16_linear, weight=module.weight, bias=module.bias
            )


class Bf16Linears(TorchFunctionMode):
    """For inference: a context in which each weight is cast once, so none may change."""

    def __init__(self) -> None:
        super().__init__()
        self._cast: dict[nn.Parameter, Tensor] = {}

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return (self._linear if func is linear else func)(*args, **(kwargs or {}))

    def _linear(self, inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if not isinstance(weight, nn.Parameter):
            return linear(inputs, weight, bias)
        if weight not in self._cast:
            self._cast[weight] = weight.bfloat16()
        return _bf16_linear(inputs, self._cast[weight], bias)


def _bf16_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    rows = inputs.reshape(-1, weight.shape[1]).bfloat16()
    padded_rows = pad(rows, (0, 0, 0, -len(rows) % _ROW_MULTIPLE))
    outputs = linear(padded_rows, weight.bfloat16(), None if bias is None else bias.bfloat16())
    return outputs[: len(rows)].float().view(*inputs.shape[:-1], len(weight))
