"""The rankers' heads, which turn the vectors of a context and its events into a ranking."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from thenwhat.nn.packed import dropout
from thenwhat.nn.tokenizers import MAX_EVENTS
from thenwhat.protocols import Ranking

_BOX_DIMENSIONS = 8
_BOX_TEMPERATURE = 0.1  # softens the edges, so that disjoint boxes still have a gradient
_CONTEXT_MARGIN = 2.0  # its box starts wide, so as to hide no event


class Head(nn.Module):
    """Called with each input's context and events, it gives the outputs that `ranking` reads."""

    def __init__(self, width: int, dropout_p: float) -> None:
        super().__init__()
        self.dropout_p = dropout_p

    def ranking(self, outputs: Tensor, count: int) -> Ranking:
        """Decode one input's outputs, which may be padded beyond its `count` of events."""
        raise NotImplementedError


class OrderSequencer(Head):
    """MEtR's head (section 3.1): one score for each event, and the highest is the earliest."""

    def __init__(self, width: int, dropout_p: float) -> None:
        super().__init__(width, dropout_p)
        self.score = nn.Linear(width, 1, bias=False)  # a bias would add the same to every event

    def forward(self, context: Tensor, events: Tensor) -> Tensor:
        return self.score(dropout(events, self.dropout_p, self.training)).squeeze(-1).float()

    def ranking(self, outputs: Tensor, count: int) -> Ranking:
        return Ranking.of(outputs[:count].argsort(descending=True, stable=True).tolist())


class PositionClassifier(Head):
    """MCM's head (section 4.2): each event picks its own position, so two may pick the same."""

    def __init__(self, width: int, dropout_p: float) -> None:
        super().__init__(width, dropout_p)
        self.places = nn.Linear(width, MAX_EVENTS)

    def forward(self, context: Tensor, events: Tensor) -> Tensor:
        return self.places(dropout(events, self.dropout_p, self.training)).float()

    def ranking(self, outputs: Tensor, count: int) -> Ranking:
        probs = outputs[:count, :count].softmax(dim=1)
        positions = probs.argmax(dim=1).tolist()
        expected = (probs * torch.arange(count, device=probs.device)).sum(dim=1).tolist()
        order = sorted(range(count), key=lambda event: (positions[event], expected[event]))
        return Ranking(order, positions, is_invalid=len(set(positions)) < count)


class Boxes(NamedTuple):
    """Box embeddings, whose `&` is a soft intersection."""

    low: Tensor
    high: Tensor

    @classmethod
    def of(cls, vectors: Tensor, margin: float = 0.0) -> Self:
        centre, offset = vectors.float().chunk(2, dim=-1)
        return cls(centre - softplus(offset) - margin, centre + softplus(offset) + margin)

    def __and__(self, other: Self) -> Self:
        low = torch.logaddexp(self.low / _BOX_TEMPERATURE, other.low / _BOX_TEMPERATURE)
        high = -torch.logaddexp(-self.high / _BOX_TEMPERATURE, -other.high / _BOX_TEMPERATURE)
        return type(self)(_BOX_TEMPERATURE * low, _BOX_TEMPERATURE * high)

    def log_volume(self) -> Tensor:
        """The log of each volume, up to a constant."""
        sides = (self.high - self.low) / _BOX_TEMPERATURE
        # Far below zero the softplus is the exponential, which underflows.
        return torch.where(sides < -15, sides, softplus(sides.clamp(min=-15)).log()).sum(dim=-1)


class BoxRelations(Head):
    """BERE's head (Hwang et al., 2022), as MEtR adapts it: an earlier event's box holds a later's.

    An event gets a box for each other event. With one box each, both conditionals of a pair would
    share their numerator, so volumes alone would decide, and the paper's cycles could not occur.
    """

    def __init__(self, width: int, dropout_p: float) -> None:
        super().__init__(width, dropout_p)
        self.hidden = nn.Linear(3 * width, width)
        self.event_box = nn.Linear(width, 2 * _BOX_DIMENSIONS)
        self.context_box = nn.Linear(width, 2 * _BOX_DIMENSIONS)

    def forward(self, context: Tensor, events: Tensor) -> Tensor:
        """`[..., i, j]` is the log of P(c_i and c_j | c_j), which stands for "i is before j"."""
        events = dropout(events, self.dropout_p, self.training)
        event, other = torch.broadcast_tensors(events.unsqueeze(-2), events.unsqueeze(-3))
        hidden = self.hidden(torch.cat([event, event - other, event * other], dim=-1)).tanh()
        background = Boxes.of(self.context_box(context.tanh())[:, None, None], _CONTEXT_MARGIN)
        first = Boxes.of(self.event_box(hidden)) & background
        second = Boxes(*(corner.transpose(1, 2) for corner in first))
        return (first & second).log_volume() - second.log_volume()

    def ranking(self, outputs: Tensor, count: int) -> Ranking:
        """Rank by how many others an event precedes. The counts differ unless there is a cycle."""
        margins = (outputs - outputs.T)[:count, :count]
        wins, totals = (margins > 0).sum(dim=1).tolist(), margins.sum(dim=1).tolist()
        order = sorted(range(count), key=lambda event: (-wins[event], -totals[event]))
        return Ranking.of(order)._replace(is_invalid=len(set(wins)) < count)


HEADS: dict[str, type[Head]] = {
    "score": OrderSequencer,
    "position": PositionClassifier,
    "box": BoxRelations,
}
