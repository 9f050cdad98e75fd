"""The head of BERE (Hwang et al., 2022), as MEtR adapts it: an earlier event's box holds a later's.

An event gets a box for each other event. With one box each, both conditionals of a pair would share
their numerator, so the volumes alone would decide, and the paper's cycles could not occur.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from thenwhat.models.dropout import dropout
from thenwhat.models.protocols import Ranking
from thenwhat.models.scene_network import Head

_SIDES = 8
_SOFTNESS = 0.1  # of a box's edges, so that boxes that lie apart still have a gradient
_CONTEXT_MARGIN = 2.0  # its box starts wide, so as to hide no event


class Boxes(NamedTuple):
    low: Tensor
    high: Tensor

    @classmethod
    def of(cls, numbers: Tensor, margin: float = 0.0) -> Self:
        centre, reach = numbers.float().chunk(2, dim=-1)
        return cls(centre - softplus(reach) - margin, centre + softplus(reach) + margin)

    def __and__(self, other: Self) -> Self:
        low = torch.logaddexp(self.low / _SOFTNESS, other.low / _SOFTNESS)
        high = -torch.logaddexp(-self.high / _SOFTNESS, -other.high / _SOFTNESS)
        return type(self)(_SOFTNESS * low, _SOFTNESS * high)

    def log_volume(self) -> Tensor:
        """But for a constant."""
        sides = (self.high - self.low) / _SOFTNESS
        # Far below zero the softplus is the exponential, which underflows.
        return torch.where(sides < -15, sides, softplus(sides.clamp(min=-15)).log()).sum(dim=-1)


class BoxRelations(Head):
    def __init__(self, width: int, dropout_share: float) -> None:
        super().__init__(width, dropout_share)
        self.hidden = nn.Linear(3 * width, width)
        self.event_box, self.context_box = (nn.Linear(width, 2 * _SIDES) for _ in range(2))

    def forward(self, context: Tensor, events: Tensor) -> Tensor:
        """`[..., i, j]` is the log of P(c_i and c_j | c_j), which stands for "i is before j"."""
        events = dropout(events, self.dropout_share, self.training)
        own, other = torch.broadcast_tensors(events.unsqueeze(-2), events.unsqueeze(-3))
        hidden = self.hidden(torch.cat([own, own - other, own * other], dim=-1)).tanh()
        background = Boxes.of(self.context_box(context.tanh())[:, None, None], _CONTEXT_MARGIN)
        first = Boxes.of(self.event_box(hidden)) & background
        second = Boxes(*(corner.transpose(1, 2) for corner in first))
        return (first & second).log_volume() - second.log_volume()

    def ranking(self, outputs: Tensor, count: int) -> Ranking:
        """By how many others an event precedes. Those counts differ unless there is a cycle."""
        leads = (outputs - outputs.T)[:count, :count]
        wins, margins = (leads > 0).sum(dim=1).tolist(), leads.sum(dim=1).tolist()
        order = sorted(range(count), key=lambda event: (-wins[event], -margins[event]))
        return Ranking.of(order)._replace(is_invalid=len({*wins}) < count)
