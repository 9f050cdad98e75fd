"""Store weights as int8, which makes a model small enough to ship inside the package."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SCALE = ".scale"


def quantize_rows(matrix: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[Any]]:
    """The matrix in int8, and a column with each row's scale."""
    scales = np.abs(matrix).max(axis=1, keepdims=True).clip(min=1e-12) / 127
    return np.ascontiguousarray(np.rint(matrix / scales), np.int8), scales


def quantize_int8(weights: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Quantize each matrix. Vectors stay as they are."""
    quantized = {}
    for name, tensor in weights.items():
        if tensor.ndim == 2:
            tensor, quantized[name + _SCALE] = quantize_rows(tensor)
        quantized[name] = np.ascontiguousarray(tensor)
    return quantized


def dequantize(quantized: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {
        name: tensor * quantized[name + _SCALE] if tensor.dtype == np.int8 else tensor
        for name, tensor in quantized.items()
        if not name.endswith(_SCALE)
    }
