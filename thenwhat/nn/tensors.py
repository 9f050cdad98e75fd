"""Turn ragged lists into tensors, through NumPy, which reads lists faster than torch does."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch


def concatenated(rows: Sequence[Sequence[int]]) -> torch.Tensor:
    return torch.as_tensor(np.fromiter(chain.from_iterable(rows), np.int64))


def padded(rows: Sequence[Sequence[float]], fill: float = 0) -> torch.Tensor:
    """Pad rows on the right. The result has integers, unless `fill` is a float."""
    lengths = np.fromiter(map(len, rows), np.int64)
    dtype = np.float32 if isinstance(fill, float) else np.int64
    table = np.full((len(rows), lengths.max()), fill, dtype)
    mask = np.arange(table.shape[1]) < lengths[:, None]
    table[mask] = np.fromiter(chain.from_iterable(rows), dtype)
    return torch.as_tensor(table)
