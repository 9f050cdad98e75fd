"""What the rankers share: an encoder that gives a vector to each event, and one to the context."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus
from transformers import AutoConfig, AutoModel

from thenwhat.models.metr.tokenization import Markers, Spelling
from thenwhat.nn.packed import Packed, dropout, states_at
from thenwhat.nn.serialization import Settings
from thenwhat.nn.tensors import joined
from thenwhat.nn.tokenizers import MOST_EVENTS
from thenwhat.protocols import Ranking


class Spelt(NamedTuple):
    """A batch of scenes. A span is an event, or the first token, which stands for the context."""

    source: Packed
    wanted: Packed  # for each line, the rows of `source` that are in a span
    span_of: Tensor  # each of those rows
    sizes: Tensor  # of each span
    scenes: Packed  # for each scene its spans, the context's first

    @classmethod
    def of(cls, spellings: Sequence[Spelling]) -> Self:
        sizes: list[int] = []
        lines, wanted, scenes, start = [], [], [], 0
        for spelling in spellings:
            first_span = len(sizes)
            for number, (tokens, of_events) in enumerate(spelling.lines):
                spans = of_events if number else [range(1), *of_events]
                lines.append(tokens)
                wanted.append([start + at for span in spans for at in span])
                sizes += [*map(len, spans)]
                start += len(tokens)
            scenes.append(range(first_span, len(sizes)))
        span_of = joined([[span] * size for span, size in enumerate(sizes)])
        return cls(Packed.of(lines), Packed.of(wanted), span_of, joined([sizes]), Packed.of(scenes))

    def to(self, device: torch.device) -> Self:
        parts: list[Any] = [part.to(device) for part in self]
        return type(self)(*parts)

    @property
    def present(self) -> Tensor:
        """For each scene and event: false where the table of events is padding."""
        return self.scenes.is_token[:, 1:]


class Head(nn.Module):
    """Called with each scene's context and events, it gives the outputs that `ranking` reads."""

    def __init__(self, width: int, dropout_share: float) -> None:
        super().__init__()
        self.dropout_share = dropout_share

    def ranking(self, outputs: Tensor, count: int) -> Ranking:
        """From one scene's outputs, which may be padded beyond its `count` of events."""
        raise NotImplementedError


class SceneNetwork(nn.Module):
    def __init__(self, encoder: Any, head: type[Head], markers: Markers) -> None:
        super().__init__()
        self.encoder, self.markers = encoder, markers
        self.head = head(encoder.config.hidden_size, encoder.config.hidden_dropout_prob)

    @classmethod
    def of(cls, settings: Settings, head: type[Head]) -> Self:
        config = AutoConfig.for_model(**settings)
        encoder = AutoModel.from_config(config, add_pooling_layer=False)
        return cls(encoder, head, config.markers)

    def settings(self) -> Settings:
        return {**self.encoder.config.to_diff_dict(), "markers": self.markers}

    def outputs(self, spelt: Spelt, recomputes: bool = False) -> Tensor:
        """A span's vector is the mean of its states: markers alone all start out alike."""
        states = states_at(self.encoder, spelt.source, spelt.wanted, recomputes)
        rows = states[spelt.wanted.is_token]
        sums = rows.new_zeros(len(spelt.sizes), rows.shape[1]).index_add(0, spelt.span_of, rows)
        spans = (sums / spelt.sizes[:, None])[spelt.scenes.token_in_cell]
        table = torch.unflatten(spans, 0, spelt.scenes.is_token.shape)
        return self.head(table[:, 0], table[:, 1:])


# MERGED The heads of MEtR and of its baseline MCM (sections 3.1 and 4.2 of that paper).
class OrderSequencer(Head):
    """One score for each event, and the highest is the earliest."""

    def __init__(self, width: int, dropout_share: float) -> None:
        super().__init__(width, dropout_share)
        self.score = nn.Linear(width, 1, bias=False)  # a bias would add the same to every event

    def forward(self, context: Tensor, events: Tensor) -> Tensor:
        return self.score(dropout(events, self.dropout_share, self.training)).squeeze(-1).float()

    def ranking(self, outputs: Tensor, count: int) -> Ranking:
        return Ranking.of(outputs[:count].argsort(descending=True, stable=True).tolist())


class PlaceClassifier(Head):
    """Each event picks its own place, so two may pick the same."""

    def __init__(self, width: int, dropout_share: float) -> None:
        super().__init__(width, dropout_share)
        self.places = nn.Linear(width, MOST_EVENTS)

    def forward(self, context: Tensor, events: Tensor) -> Tensor:
        return self.places(dropout(events, self.dropout_share, self.training)).float()

    def ranking(self, outputs: Tensor, count: int) -> Ranking:
        chances = outputs[:count, :count].softmax(dim=1)
        places = chances.argmax(dim=1).tolist()
        expected = (chances * torch.arange(count, device=chances.device)).sum(dim=1).tolist()
        order = sorted(range(count), key=lambda event: (places[event], expected[event]))
        return Ranking(order, places, is_invalid=len({*places}) < count)


# MERGED The head of BERE (Hwang et al., 2022), as MEtR adapts it: an earlier event's box holds a la
# MERGED
# MERGED An event gets a box for each other event. With one box each, both conditionals of a pair wo
# MERGED their numerator, so the volumes alone would decide, and the paper's cycles could not occur.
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
