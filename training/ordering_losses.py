"""The ordering baselines' losses, summed over lines that have their events in the true order."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from thenwhat.models.best_order import best_order
from thenwhat.models.pointer import Pointer


def structured_svm_loss(
    scorer: Callable[[Tensor], Tensor], events: Tensor, present: Tensor
) -> Tensor:
    """The true order must beat each other by as many points as that has pairs wrong.

    A chain's worst shortfall is divided by its pairs, so that chains count alike, as in the metric.
    """
    scores, counts = scorer(events), present.sum(dim=1)
    tables = scores.detach().cpu().double().numpy()
    is_swapped = np.zeros(tables.shape, bool)
    for table, swapped, count in zip(tables, is_swapped, counts.tolist(), strict=True):
        # The worst rival is the best order once each wrong pair earns a point.
        places = np.argsort(best_order(table[:count, :count] + np.tri(count, k=-1)))
        swapped[:count, :count] = np.triu(places[:, None] > places)
    # The pairs that the two orders share cancel. The truth is a rival too, so no sum is negative.
    shortfalls = (1 + scores.mT - scores) * torch.as_tensor(is_swapped, device=scores.device)
    return (shortfalls.sum(dim=(1, 2)) / (counts * (counts - 1) // 2).clamp(min=1)).sum()


def pointer_loss(pointer: Pointer, events: Tensor, present: Tensor) -> Tensor:
    return -pointer(events, present).sum()
