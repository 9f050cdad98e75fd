"""A linear layer in integers, with fixed scales so that no sentence depends on its batch."""

import torch
from torch import Tensor
from torch.nn.functional import linear

# Seven bits: without VNNI, an x86 adds pairs of products in 16 bits, and eight would overflow.
_LARGEST_WEIGHT = 63
_LARGEST_INPUT = 255


class Int8Linear:
    """`input_range` has each input's least and greatest value. One beyond them is clipped."""

    def __init__(self, weight: Tensor, bias: Tensor, input_range: Tensor) -> None:
        low, high = input_range
        spread = (high - low).clamp(min=1e-4)
        # A few inputs are far wider than the rest. Inputs and weights each bear half of that.
        step = (spread * spread.max()).sqrt() / _LARGEST_INPUT
        zero = (-(low + high) / 2 / step + _LARGEST_INPUT / 2).round()
        self._per_step = 1 / step
        self._offset = zero + 0.5  # so that cutting off the fraction rounds

        weight = weight * step
        self._scales = weight.abs().amax(dim=1).clamp(min=1e-12) / _LARGEST_WEIGHT
        self._weight = (weight / self._scales[:, None]).round()
        self._bias = bias - self._scales * (self._weight @ zero)
        self._packed = None
        if weight.is_cpu and torch.backends.cpu.get_cpu_capability().startswith("AVX"):
            self._packed = torch.ops.onednn.qlinear_prepack(self._weight.to(torch.int8), None)
            self._no_zeros = torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, inputs: Tensor) -> Tensor:
        steps = torch.addcmul(self._offset, inputs, self._per_step).clamp_(0, _LARGEST_INPUT)
        if self._packed is None:
            # The same integers in floats, on a GPU or a processor without the kernel.
            return torch.addcmul(self._bias, linear(steps.floor_(), self._weight), self._scales)
        return torch.ops.onednn.qlinear_pointwise(
            *(steps.to(torch.int16).to(torch.uint8), 1.0, 0),  # thrice as fast as one cast
            *(self._packed, self._scales, self._no_zeros, self._bias),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
