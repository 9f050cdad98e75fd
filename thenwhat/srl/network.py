"""The tagger's network: one encoder pass a sentence, then a small BiLSTM for each verb."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import BertModel

from thenwhat.srl.frames import WordKind, Words
from thenwhat.tensors import padded

MAX_PIECES_PER_WORD = 4
_MAX_DISTANCE = 16


class Pieces(NamedTuple):
    """A padded batch of sentences, as word pieces."""

    ids: Tensor  # sentence, piece
    mask: Tensor  # sentence, piece
    word_starts: Tensor  # sentence, word: where its first piece is
    lengths: Tensor  # sentence: how many words


def to_pieces(tokenizer: Tokenizer, sentences: Sequence[Words]) -> Pieces:
    first, unknown, last = tokenizer.encode("[UNK]").ids  # between [CLS] and [SEP]
    pieces_of = {
        word: tokenizer.encode(word, add_special_tokens=False).ids[:MAX_PIECES_PER_WORD]
        for word in {word for words in sentences for word in words}
    }
    ids, word_starts = [], []
    for words in sentences:
        row, starts = [first], []
        for word in words:
            starts.append(len(row))
            row += pieces_of[word] or [unknown]
        ids.append([*row, last])
        word_starts.append(starts)
    mask = padded([[1] * len(row) for row in ids])
    return Pieces(padded(ids), mask, padded(word_starts), torch.tensor([*map(len, sentences)]))


class BiLstm(nn.Module):
    """A residual BiLSTM that ignores padding without packing, which is slow on a CPU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(width, width // 2, batch_first=True)
        self.leftward = nn.LSTM(width, width // 2, batch_first=True)
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        rows = torch.arange(len(states), device=states.device)[:, None]
        positions = torch.arange(states.shape[1], device=states.device)
        mirrored = (lengths[:, None] - 1 - positions) % states.shape[1]
        rightward, _ = self.rightward(states)
        leftward, _ = self.leftward(states[rows, mirrored])
        return self.norm(states + torch.cat([rightward, leftward[rows, mirrored]], dim=-1))


class TaggerNetwork(nn.Module):
    def __init__(self, encoder: BertModel, tag_count: int, width: int, layers: int) -> None:
        super().__init__()
        hidden = encoder.config.hidden_size
        self.encoder = encoder
        self.dropout = nn.Dropout(0.1)
        self.kind_logits = nn.Linear(hidden, len(WordKind))
        self.as_word = nn.Linear(hidden, 2 * width)
        self.as_verb = nn.Linear(hidden, 2 * width)
        self.distance = nn.Embedding(2 * _MAX_DISTANCE + 1, width)
        self.norm = nn.LayerNorm(width)
        self.layers = nn.ModuleList(BiLstm(width) for _ in range(layers))
        self.tag_logits = nn.Linear(width, tag_count)
        nn.init.normal_(self.distance.weight, std=0.3)

    def encode(self, pieces: Pieces) -> Tensor:
        """One state for each word."""
        states = self.encoder(input_ids=pieces.ids, attention_mask=pieces.mask).last_hidden_state
        return self.dropout(states.take_along_dim(pieces.word_starts[..., None], dim=1))

    def roles(self, states: Tensor, lengths: Tensor, sentences: Tensor, verbs: Tensor) -> Tensor:
        """Tag logits for each (sentence, verb) pair and each word of that sentence."""
        word, word_factor = self.as_word(states).index_select(0, sentences).chunk(2, dim=-1)
        verb, verb_factor = self.as_verb(states[sentences, verbs])[:, None].chunk(2, dim=-1)
        offsets = torch.arange(states.shape[1], device=states.device) - verbs[:, None]
        distance = self.distance(offsets.clamp(-_MAX_DISTANCE, _MAX_DISTANCE) + _MAX_DISTANCE)
        mixed = self.norm(word + verb + word_factor * verb_factor + distance)
        for layer in self.layers:
            mixed = layer(mixed, lengths[sentences])
        return self.tag_logits(mixed)
