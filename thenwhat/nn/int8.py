"""Linear layers in int8 for a CPU, which need no stored calibration.

Each row of the inputs is quantized with a scale of its own, so nothing is clipped and no row
depends on its batch. A layer is made from several that share their inputs, and joins their outputs.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

_MAX_INT8 = 127
_MIN_RANGE = 1e-12
_WEIGHTS_PER_CHUNK = 2**20  # so that quantizing them stays in the CPU's cache
# Adding this to a float rounds it, and leaves the integer in its lowest byte. That is several times
# as fast as rounding and casting.
_ROUNDER = 1.5 * 2**23


def has_fast_int8(device: torch.device) -> bool:
    """Whether torch has a kernel for int8 products here. Its fallback is slower than fp32."""
    has_vnni = torch.cpu.get_capabilities().get("avx512_vnni")
    return device.type == "cpu" and bool(has_vnni and torch.backends.mkldnn.enabled)


class SmoothedInt8Linear:
    """For hidden states, in which a few features are far wider than the rest.

    Half of that moves into the weights (SmoothQuant). The first inputs show which features.
    """

    def __init__(self, weights: Sequence[Tensor], biases: Sequence[Tensor]) -> None:
        self._float_weights, self._bias = weights, torch.cat(list(biases))
        self._inverse_smoothing: Tensor | None = None

    def __call__(self, inputs: Tensor) -> Tensor:
        if self._inverse_smoothing is None:
            ranges = inputs.abs().amax(dim=0)
            # A feature that is quiet in so few rows may be as wide as most in others.
            smoothing = ranges.clamp(min=ranges.mean() + _MIN_RANGE).sqrt()
            self._weight, self._scales = _quantize_weights(self._float_weights, smoothing)
            self._inverse_smoothing = 1 / smoothing
        quantized = torch.empty_like(inputs, dtype=torch.int8)
        row_scales = _quantize_rows(inputs * self._inverse_smoothing, quantized)
        products = torch._int_mm(quantized, self._weight.T)
        return _dequantize(products, row_scales, self._scales, self._bias)


class AsymmetricInt8Linear:
    """For the outputs of an activation function, which are hardly ever far below zero.

    Their peaks move from token to token, so smoothing would only coarsen the weights.
    """

    def __init__(self, weights: Sequence[Tensor], biases: Sequence[Tensor]) -> None:
        self._weight, self._scales = _quantize_weights(weights, smoothing=1.0)
        # As a product, since `sum` would first copy the weights to int32.
        self._weight_sums = torch._int_mm(torch.ones_like(self._weight[:1]), self._weight.T)
        self._bias = torch.cat(list(biases))

    def __call__(self, inputs: Tensor) -> Tensor:
        """The outputs. It overwrites `inputs`."""
        low = inputs.amin(dim=1, keepdim=True).clamp_(max=0)
        high = inputs.amax(dim=1, keepdim=True).clamp_(min=_MIN_RANGE)
        row_scales = (high - low) / (2 * _MAX_INT8)  # one level is spare, for rounding both ends
        zero_points = (-low / row_scales).ceil_()
        inputs.mul_(1 / row_scales).add_(zero_points + _ROUNDER)
        products = torch._int_mm(inputs.view(torch.int32).to(torch.uint8), self._weight.T)
        products.addcmul_(zero_points.int(), self._weight_sums, value=-1)
        return _dequantize(products, row_scales, self._scales, self._bias)


def _quantize_weights(
    weights: Sequence[Tensor], smoothing: Tensor | float
) -> tuple[Tensor, Tensor]:
    """The matrices as one in int8, and the scale of each output."""
    width = weights[0].shape[1]
    chunks = [chunk for weight in weights for chunk in weight.split(_WEIGHTS_PER_CHUNK // width)]
    sizes = list(map(len, chunks))
    quantized = weights[0].new_empty(sum(sizes), width, dtype=torch.int8)
    scales = [
        _quantize_rows(chunk * smoothing, out)
        for chunk, out in zip(chunks, quantized.split(sizes), strict=True)
    ]
    return quantized, torch.cat(scales).flatten()


def _quantize_rows(rows: Tensor, out: Tensor) -> Tensor:
    """Write the rows to `out` in int8, and return their scales. It overwrites `rows`."""
    largest = torch.maximum(rows.amax(dim=1, keepdim=True), -rows.amin(dim=1, keepdim=True))
    scales = largest.clamp_(min=_MIN_RANGE).div_(_MAX_INT8)
    rounder = rows.new_full(rows.shape[1:], _ROUNDER)  # with a scalar, torch would not vectorize
    out.copy_(torch.addcmul(rounder, rows, 1 / scales, out=rows).view(torch.int32))
    return scales


def _dequantize(products: Tensor, row_scales: Tensor, scales: Tensor, bias: Tensor) -> Tensor:
    """The layer's outputs, in the memory of its integer products."""
    outputs = products.view(torch.float32).copy_(products).mul_(row_scales)
    return torch.addcmul(bias, outputs, scales, out=outputs)
