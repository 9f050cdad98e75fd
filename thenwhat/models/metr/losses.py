"""The rankers' losses, each summed over a batch.

`ranks` has each event's true position, from 0, in the order of the input, and then padding.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, cross_entropy, logsigmoid

_MASKED = -1e9  # for minus infinity, whose gradient is not a number
_MAX_LOG_PROB = -1e-6
_COSINE_EPSILON = 1e-3  # or an input with tied scores has a gradient that drowns its batch


def sequence_order_loss(scores: Tensor, ranks: Tensor, mask: Tensor) -> Tensor:
    """MEtR's SOL. With two events the cosine is 1 or -1, so it teaches nothing."""
    probs = scores.masked_fill(~mask, _MASKED).softmax(dim=1)
    predicted, true = (values.diff(dim=1) * mask[:, 1:] for values in (-probs, ranks.float()))
    cosines = cosine_similarity(predicted, true, dim=1, eps=_COSINE_EPSILON)
    # Rounding would leave a pair some gradient, and a large one where its scores are close.
    return (1 - torch.where(mask.sum(dim=1) > 2, cosines, cosines.detach())).sum()


def order_cross_entropy(scores: Tensor, ranks: Tensor, mask: Tensor) -> Tensor:
    """MEtR's OCE, with the target 1 - rank / n."""
    log_probs = scores.masked_fill(~mask, _MASKED).log_softmax(dim=1)
    diagonal = torch.eye(scores.shape[1], dtype=torch.bool, device=scores.device)
    log_complements = log_probs[:, None].masked_fill(diagonal, _MASKED).logsumexp(dim=2)
    targets = 1 - ranks / mask.sum(dim=1, keepdim=True)
    return -(targets * log_probs + (1 - targets) * log_complements)[mask].sum()


def summed_order_losses(scores: Tensor, ranks: Tensor, mask: Tensor) -> Tensor:
    return sequence_order_loss(scores, ranks, mask) + order_cross_entropy(scores, ranks, mask)


def listwise_loss(scores: Tensor, ranks: Tensor, mask: Tensor) -> Tensor:
    """Plackett-Luce: each event in turn is drawn from those that remain."""
    remaining = (ranks[:, None] >= ranks[:, :, None]) & mask[:, None]
    return (scores[:, None].masked_fill(~remaining, _MASKED).logsumexp(dim=2) - scores)[mask].sum()


def pair_loss(scores: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
    """RankNet, as a mean over pairs. `targets[i, j]` is the probability that i is before j."""
    is_pair = (mask[:, :, None] & mask[:, None]).triu(1)
    losses = -targets * logsigmoid(scores[:, :, None] - scores[:, None])
    return (((losses + losses.mT) * is_pair).sum(dim=(1, 2)) / is_pair.sum(dim=(1, 2))).sum()


def position_loss(logits: Tensor, ranks: Tensor, mask: Tensor) -> Tensor:
    """MCM's cross-entropy of each event's position, among as many as its input has."""
    possible = logits[..., : mask.shape[1]].masked_fill(~mask[:, None], _MASKED)
    return cross_entropy(possible[mask], ranks[mask], reduction="sum")


def box_loss(log_before: Tensor, ranks: Tensor, mask: Tensor) -> Tensor:
    """BERE's, as a mean over pairs: the earlier box holds the later, and not the other way."""
    is_before = (ranks[:, :, None] < ranks[:, None]) & mask[:, :, None] & mask[:, None]
    log_not_after = (-log_before.mT.clamp(max=_MAX_LOG_PROB).expm1()).log()
    losses = -(log_before + log_not_after) * is_before
    return (losses.sum(dim=(1, 2)) / is_before.sum(dim=(1, 2)).clamp(min=1)).sum()


LOSSES: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "sol": sequence_order_loss,
    "oce": order_cross_entropy,
    "sol+oce": summed_order_losses,
    "listwise": listwise_loss,
    "pairwise": pair_loss,
    "classification": position_loss,
    "box": box_loss,
}
