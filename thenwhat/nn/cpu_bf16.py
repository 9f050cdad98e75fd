"""bf16 on a CPU, for the products with weight matrices. All else stays in fp32."""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import linear, pad
from torch.overrides import TorchFunctionMode

# oneDNN compiles a kernel for each shape. With ever new ones, that takes longer than bf16 saves.
_ROWS_IN_A_BLOCK = 64


def multiply_in_bf16(model: nn.Module) -> None:
    for module in model.modules():
        if isinstance(module, nn.Linear):
            module.forward = partial(  # type: ignore[method-assign]
                _product, weight=module.weight, bias=module.bias
            )


class ProductsInBf16(TorchFunctionMode):
    """For any model that runs within it, and whose weights stay as they are meanwhile."""

    def __init__(self) -> None:
        super().__init__()
        self._rounded: dict[nn.Parameter, Tensor] = {}

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return (self._linear if func is linear else func)(*args, **(kwargs or {}))

    def _linear(self, inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if not isinstance(weight, nn.Parameter):
            return linear(inputs, weight, bias)
        if weight not in self._rounded:
            self._rounded[weight] = weight.bfloat16()
        return _product(inputs, self._rounded[weight], bias)


def _product(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    rows = inputs.reshape(-1, weight.shape[1]).bfloat16()
    blocks = pad(rows, (0, 0, 0, -len(rows) % _ROWS_IN_A_BLOCK))
    outputs = linear(blocks, weight.bfloat16(), None if bias is None else bias.bfloat16())
    return outputs[: len(rows)].float().view(*inputs.shape[:-1], len(weight))
