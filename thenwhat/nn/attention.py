"""Self-attention for inference on sequences that are laid end to end."""

from collections.abc import Iterable
from itertools import groupby

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


def unpadded_attention(query_key_value: Tensor, lengths: Iterable[int], num_heads: int) -> Tensor:
    """Each run of equally long sequences is a batch that needs no mask, so sorted is fastest.

    With no padding, not even a sequence's rounding depends on the others.
    """
    runs = [(len(list(run)), length) for length, run in groupby(lengths)]
    parts = query_key_value.split([count * length for count, length in runs])
    attended = []
    for part, (count, length) in zip(parts, runs, strict=True):
        by_head = part.view(count, length, 3, num_heads, -1).permute(2, 0, 3, 1, 4)
        mixed = scaled_dot_product_attention(by_head[0], by_head[1], by_head[2])
        attended.append(mixed.transpose(1, 2).reshape(count * length, -1))
    return torch.cat(attended) if len(attended) > 1 else attended[0]
