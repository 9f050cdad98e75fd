"""The rankers' losses, each summed over scenes.

`places` has each event's true place, from 0, in the order of the input, and then padding.
"""

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, cross_entropy, logsigmoid

# In place of minus infinity, whose gradient is not a number.
_NEVER = -1e9
_MOST_LOG_CHANCE = -1e-6
_LEAST_SPREAD = 1e-3  # or a scene of tied scores has a gradient that drowns its batch


def sequence_order_loss(scores: Tensor, places: Tensor, present: Tensor) -> Tensor:
    """SOL. With two events the cosine is 1 or -1, so it teaches nothing."""
    chances = scores.masked_fill(~present, _NEVER).softmax(dim=1)
    predicted, true = (one.diff(dim=1) * present[:, 1:] for one in (-chances, places.float()))
    cosines = cosine_similarity(predicted, true, dim=1, eps=_LEAST_SPREAD)
    # Rounding would leave a pair some gradient, and a large one where its scores are close.
    return (1 - torch.where(present.sum(dim=1) > 2, cosines, cosines.detach())).sum()


def order_cross_entropy(scores: Tensor, places: Tensor, present: Tensor) -> Tensor:
    """OCE, with the target 1 - place / n."""
    logs = scores.masked_fill(~present, _NEVER).log_softmax(dim=1)
    itself = torch.eye(scores.shape[1], dtype=torch.bool, device=scores.device)
    logs_of_the_rest = logs[:, None].masked_fill(itself, _NEVER).logsumexp(dim=2)
    targets = 1 - places / present.sum(dim=1, keepdim=True)
    return -(targets * logs + (1 - targets) * logs_of_the_rest)[present].sum()


def summed_order_losses(scores: Tensor, places: Tensor, present: Tensor) -> Tensor:
    both = sequence_order_loss, order_cross_entropy
    return torch.stack([loss(scores, places, present) for loss in both]).sum()


def listwise_loss(scores: Tensor, places: Tensor, present: Tensor) -> Tensor:
    """Plackett-Luce: each event in turn is drawn from those that are left."""
    is_left = (places[:, None] >= places[:, :, None]) & present[:, None]
    return (scores[:, None].masked_fill(~is_left, _NEVER).logsumexp(dim=2) - scores)[present].sum()


def pair_loss(scores: Tensor, before: Tensor, present: Tensor) -> Tensor:
    """RankNet, as a mean over a scene's pairs. `before[i, j]` is the chance that i is first."""
    is_pair = (present[:, :, None] & present[:, None]).triu(1)
    losses = -before * logsigmoid(scores[:, :, None] - scores[:, None])
    return (((losses + losses.mT) * is_pair).sum(dim=(1, 2)) / is_pair.sum(dim=(1, 2))).sum()


def place_loss(logits: Tensor, places: Tensor, present: Tensor) -> Tensor:
    """MCM: each event's place, among as many as its scene has."""
    possible = logits[..., : present.shape[1]].masked_fill(~present[:, None], _NEVER)
    return cross_entropy(possible[present], places[present], reduction="sum")


def box_loss(log_before: Tensor, places: Tensor, present: Tensor) -> Tensor:
    """BERE: the earlier box holds the later, and not the other way. A mean over a scene's pairs."""
    is_before = (places[:, :, None] < places[:, None]) & present[:, :, None] & present[:, None]
    log_not_after = (-log_before.mT.clamp(max=_MOST_LOG_CHANCE).expm1()).log()
    losses = -(log_before + log_not_after) * is_before
    return (losses.sum(dim=(1, 2)) / is_before.sum(dim=(1, 2)).clamp(min=1)).sum()
