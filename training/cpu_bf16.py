"""bf16 on a CPU, for the products with weight matrices. All else stays in fp32."""

from functools import partial

from torch import Tensor, nn
from torch.nn.functional import linear, pad

# oneDNN compiles a kernel for each shape. With ever new ones, that takes longer than bf16 saves.
_ROWS_IN_A_BLOCK = 64


def multiply_in_bf16(model: nn.Module) -> None:
    for module in model.modules():
        if isinstance(module, nn.Linear):
            module.forward = partial(_product, module)  # type: ignore[method-assign]


def _product(layer: nn.Linear, inputs: Tensor) -> Tensor:
    rows = inputs.reshape(-1, layer.in_features).bfloat16()
    blocks = pad(rows, (0, 0, 0, -len(rows) % _ROWS_IN_A_BLOCK))
    bias = None if layer.bias is None else layer.bias.bfloat16()
    outputs = linear(blocks, layer.weight.bfloat16(), bias)[: len(rows)]
    return outputs.float().view(*inputs.shape[:-1], layer.out_features)
