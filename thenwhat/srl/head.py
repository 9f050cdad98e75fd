"""The tagger's head: a small BiLSTM for each verb, over states that all the verbs share."""

import torch
from torch import Tensor, nn

from thenwhat.srl.frames import WordKind

_MAX_DISTANCE = 16


class BiLstm(nn.Module):
    """A residual BiLSTM that ignores padding without packing, which is slow on a CPU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(width, width // 2, batch_first=True)
        self.leftward = nn.LSTM(width, width // 2, batch_first=True)
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, mirrored: Tensor) -> Tensor:
        def mirror(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, mirrored).view(values.shape)

        rightward, _ = self.rightward(states)
        leftward, _ = self.leftward(mirror(states))
        return self.norm(states + torch.cat([rightward, mirror(leftward)], dim=-1))


class Head(nn.Module):
    def __init__(self, hidden: int, tag_count: int, width: int, layers: int) -> None:
        super().__init__()
        self.kind_logits = nn.Linear(hidden, len(WordKind))
        self.as_word = nn.Linear(hidden, 2 * width)
        self.as_verb = nn.Linear(hidden, 2 * width)
        self.distance = nn.Embedding(2 * _MAX_DISTANCE + 1, width)
        self.norm = nn.LayerNorm(width)
        self.layers = nn.ModuleList(BiLstm(width) for _ in range(layers))
        self.tag_logits = nn.Linear(width, tag_count)
        nn.init.normal_(self.distance.weight, std=0.3)

    def roles(self, states: Tensor, lengths: Tensor, sentences: Tensor, verbs: Tensor) -> Tensor:
        """Tag logits for each (sentence, verb) pair and each word of that sentence."""
        width = states.shape[1]
        positions = torch.arange(width, device=states.device)
        word, word_factor = self.as_word(states).index_select(0, sentences).chunk(2, dim=-1)
        verb, verb_factor = self.as_verb(states[sentences, verbs])[:, None].chunk(2, dim=-1)
        offsets = (positions - verbs[:, None]).clamp(-_MAX_DISTANCE, _MAX_DISTANCE)
        distance = self.distance(offsets + _MAX_DISTANCE)
        mixed = self.norm(word + verb + word_factor * verb_factor + distance)

        row_starts = width * torch.arange(len(verbs), device=states.device)[:, None]
        mirrored = row_starts + (lengths[sentences, None] - 1 - positions) % width
        for layer in self.layers:
            mixed = layer(mixed, mirrored.flatten())
        return self.tag_logits(mixed)
