"""BERT's forward pass without padding, which also spares importing transformers."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import accumulate, groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, linear, scaled_dot_product_attention

from thenwhat.srl.int8 import Int8Linear
from thenwhat.srl.pieces import Pieces
from thenwhat.tensors import joined

_Step = Callable[[Tensor], Tensor]
# Makes a linear layer, given its name, weight and bias.
MakeLinear = Callable[[str, Tensor, Tensor], _Step]


class _Layer(NamedTuple):
    query_key_value: _Step
    attended: _Step
    attention_norm: _Step
    widen: _Step
    narrow: _Step
    norm: _Step


def linear_maker(input_ranges: Mapping[str, Tensor]) -> MakeLinear:
    """Layers whose inputs' range is known compute in integers."""

    def make(name: str, weight: Tensor, bias: Tensor) -> _Step:
        if name in input_ranges:
            return Int8Linear(weight, bias, input_ranges[name])
        return partial(linear, weight=weight, bias=bias)

    return make


class Encoder:
    """`config` and the names of `weights` are those of transformers."""

    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, Tensor], make_linear: MakeLinear
    ) -> None:
        def norm(name: str) -> _Step:
            weight, bias = (weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
            return lambda x: layer_norm(x, weight.shape, weight, bias, config["layer_norm_eps"])

        def dense(*names: str) -> _Step:
            parts = ([weights[f"{name}.{part}"] for name in names] for part in ("weight", "bias"))
            return make_linear(names[0], *map(torch.cat, parts))

        positions = weights["embeddings.position_embeddings.weight"]
        self.max_pieces = len(positions)
        self._positions = positions + weights["embeddings.token_type_embeddings.weight"][0]
        self._pieces = weights["embeddings.word_embeddings.weight"]
        self._norm = norm("embeddings")
        self._heads = config["num_attention_heads"]
        self._layers = [
            _Layer(
                dense(*(f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))),
                dense(f"{layer}.attention.output.dense"),
                norm(f"{layer}.attention.output"),
                dense(f"{layer}.intermediate.dense"),
                dense(f"{layer}.output.dense"),
                norm(f"{layer}.output"),
            )
            for layer in map("encoder.layer.{}".format, range(config["num_hidden_layers"]))
        ]

    def __call__(self, sentences: Sequence[Pieces]) -> Tensor:
        """The state of each word's first piece, end to end. Put equal lengths side by side."""
        pieces = [one.ids for one in sentences]
        starts = accumulate(map(len, pieces), initial=0)
        firsts = [
            [start + at for at in one.word_starts]
            for one, start in zip(sentences, starts, strict=False)
        ]
        ids = joined(pieces).to(self._pieces.device)
        positions = joined([range(len(one)) for one in pieces]).to(ids.device)
        runs = [(len(list(run)), length) for length, run in groupby(map(len, pieces))]
        states = self._norm(self._pieces[ids] + self._positions[positions])
        for layer in self._layers:
            attended = self._attend(layer.query_key_value(states), runs)
            if layer is self._layers[-1]:
                wanted = joined(firsts).to(ids.device)
                states, attended = states.index_select(0, wanted), attended.index_select(0, wanted)
            states = layer.attention_norm(layer.attended(attended).add_(states))
            widened = torch.ops.aten.gelu_(layer.widen(states))
            states = layer.norm(layer.narrow(widened).add_(states))
        return states

    def _attend(self, query_key_value: Tensor, runs: list[tuple[int, int]]) -> Tensor:
        """Each run of equally long sentences is a batch that needs no mask."""
        attended = []
        parts = query_key_value.split([count * length for count, length in runs])
        for part, (count, length) in zip(parts, runs, strict=True):
            by_head = part.view(count, length, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            mixed = scaled_dot_product_attention(by_head[0], by_head[1], by_head[2])
            attended.append(mixed.transpose(1, 2).reshape(count * length, -1))
        return torch.cat(attended) if len(attended) > 1 else attended[0]
