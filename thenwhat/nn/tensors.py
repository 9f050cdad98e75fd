"""Ragged rows as one tensor. NumPy reads lists several times faster than torch does."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch


def joined(rows: Sequence[Sequence[int]]) -> torch.Tensor:
    return torch.as_tensor(np.fromiter(chain.from_iterable(rows), np.int64))


def padded(rows: Sequence[Sequence[float]], fill: float = 0) -> torch.Tensor:
    """Integers, unless `fill` is a float."""
    lengths = np.fromiter(map(len, rows), np.int64)
    kind = np.float32 if isinstance(fill, float) else np.int64
    table = np.full((len(rows), lengths.max()), fill, kind)
    table[np.arange(table.shape[1]) < lengths[:, None]] = np.fromiter(
        chain.from_iterable(rows), kind
    )
    return torch.as_tensor(table)
