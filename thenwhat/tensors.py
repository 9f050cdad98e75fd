"""Ragged rows as one tensor."""

from collections.abc import Sequence

import torch


def padded(rows: Sequence[Sequence[float]], fill: float = 0) -> torch.Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[fill] * (width - len(row))] for row in rows])
