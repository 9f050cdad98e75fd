"""Weights at a byte each, which lets a model ship inside the package."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SCALE = ".scale"


def rounded(weights: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Each matrix as int8, with one scale a row. Vectors stay as they are."""
    stored = {}
    for name, one in weights.items():
        if one.ndim == 2:
            stored[name + _SCALE] = np.abs(one).max(axis=1, keepdims=True).clip(min=1e-12) / 127
            one = (one / stored[name + _SCALE]).round().astype(np.int8)
        stored[name] = np.ascontiguousarray(one)
    return stored


def in_floats(stored: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {
        name: one * stored[name + _SCALE] if one.dtype == np.int8 else one
        for name, one in stored.items()
        if not name.endswith(_SCALE)
    }
