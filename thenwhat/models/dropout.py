"""Dropout that is cheap on a CPU, where PyTorch may draw its mask one number at a time."""

import numpy as np
import torch
from torch import Tensor

_LEVELS = 2**16


def dropout(states: Tensor, share: float, training: bool) -> Tensor:
    if not (training and share and states.is_cpu):
        return torch.nn.functional.dropout(states, share, training)
    # Seeded by PyTorch's generator, which a resumed step and a recomputed layer both set.
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(states.numel() // 4 + 1)
    dropped = min(round(share * _LEVELS), _LEVELS - 1)
    kept = bits.view(np.uint16)[: states.numel()] >= dropped
    mask = np.multiply(kept, _LEVELS / (_LEVELS - dropped), dtype=np.float32)
    return states * torch.from_numpy(mask).view(states.shape).to(states.dtype)
