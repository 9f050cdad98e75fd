"""The context model's network: a small head on the frozen word states of the tagger's encoder."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm

_WINDOW = 16  # the words that an event attends to on each side, which keeps the cost linear
_HEADS = 4
_WORD_DISTANCES = (1, 2, 3, 5, 8, 12, 20)  # the upper bounds of buckets, within a sentence
_OTHER_SENTENCE = len(_WORD_DISTANCES) + 1


class Position(NamedTuple):
    """Where an event is mentioned. Positions sort in the order of the text."""

    sentence: int
    word: int


class PairNetwork(nn.Module):
    """Embeds each event once, and scores a pair from its two embeddings."""

    def __init__(self, state_size: int, width: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.word = nn.Linear(state_size, width)
        self.trigger = nn.Linear(state_size, width)
        self.query = nn.Linear(width, width)
        self.word_bias = nn.Linear(width, _HEADS)
        # Each head starts with a different range, from the nearest words to the whole window.
        slopes = torch.logspace(0, -1.5, _HEADS)
        self.offset_bias = nn.Parameter(
            -torch.arange(-_WINDOW, _WINDOW + 1).abs()[:, None] * slopes
        )
        self.event = nn.Linear(3 * width, width)
        self.distance = nn.Embedding(_OTHER_SENTENCE + 1, width)
        nn.init.zeros_(self.distance.weight)
        self.pair = nn.Linear(4 * width, width)
        self.output = nn.Linear(width, 1)
        self.linear = nn.Linear(2 * width, 1, bias=False)

    def embed(self, states: Tensor, lengths: Tensor, positions: Tensor) -> Tensor:
        """Two vectors for each event: its embedding, and the sum of its sentence's words before it.

        `states` are those of the words of all sentences, which have these `lengths`.
        """
        sentences, word_indices = positions.T
        ends = lengths.cumsum(0)[sentences]
        starts = ends - lengths[sentences]
        rows = starts + word_indices
        states = layer_norm(states, states.shape[1:])
        words = gelu(self.word(states))
        triggers = gelu(self.trigger(self.dropout(states[rows])))

        window = rows[:, None] + torch.arange(-_WINDOW, _WINDOW + 1, device=rows.device)
        is_outside = (window < starts[:, None]) | (window >= ends[:, None])
        window = window.clamp(0, len(words) - 1)
        neighbours = nn.functional.embedding(window, words)
        by_head = neighbours.unflatten(-1, (_HEADS, -1))
        queries = self.query(triggers).view(len(rows), 1, _HEADS, -1)
        scores = (by_head * queries).sum(-1) * queries.shape[-1] ** -0.5
        scores = scores + self.offset_bias + self.word_bias(words)[window]
        attention = scores.masked_fill(is_outside[..., None], -torch.inf).softmax(dim=1)
        attended = (by_head * attention[..., None]).sum(1).flatten(1)

        sums = nn.functional.pad(words.cumsum(0), (0, 0, 1, 0))
        means = (sums[ends] - sums[starts]) / (ends - starts)[:, None]
        events = gelu(self.event(self.dropout(torch.cat([triggers, attended, means], dim=1))))
        return torch.stack([events, sums[rows] - sums[starts]], dim=1)

    def forward(self, embedded: Tensor, positions: Tensor, pairs: Tensor) -> Tensor:
        """For each pair of events, in the order of the text, the logit that it starts in order."""
        first, first_sum = embedded[pairs[:, 0]].unbind(1)
        second, second_sum = embedded[pairs[:, 1]].unbind(1)
        sentence_gap, word_gap = (positions[pairs[:, 1]] - positions[pairs[:, 0]]).T.contiguous()
        same_sentence = sentence_gap == 0
        between = (second_sum - first_sum) * (same_sentence / word_gap.clamp(min=1))[:, None]
        buckets = torch.bucketize(word_gap, word_gap.new_tensor(_WORD_DISTANCES))
        distance = self.distance(buckets.where(same_sentence, _OTHER_SENTENCE))
        features = torch.cat([first, second, first * second, between], dim=1)
        hidden = self.dropout(gelu(self.pair(features) + distance))
        return (self.output(hidden) + self.linear(torch.cat([first, second], dim=1)))[:, 0]
