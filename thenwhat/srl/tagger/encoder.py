"""BERT's forward pass without padding, which also spares importing transformers."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import accumulate, groupby
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import layer_norm, linear, scaled_dot_product_attention

from thenwhat.nn.tensors import joined
from thenwhat.srl.frames import Words

# MERGED A linear layer in integers, with fixed scales so that no sentence depends on its batch.
# Seven bits: without VNNI, an x86 adds pairs of products in 16 bits, and eight would overflow.
_LARGEST_WEIGHT = 63
_LARGEST_INPUT = 255


class Int8Linear:
    """`input_range` has each input's least and greatest value. One beyond them is clipped."""

    def __init__(self, weight: Tensor, bias: Tensor, input_range: Tensor) -> None:
        low, high = input_range
        spread = (high - low).clamp(min=1e-4)
        # A few inputs are far wider than the rest. Inputs and weights each bear half of that.
        step = (spread * spread.max()).sqrt() / _LARGEST_INPUT
        zero = (-(low + high) / 2 / step + _LARGEST_INPUT / 2).round()
        self._per_step = 1 / step
        self._offset = zero + 0.5  # so that cutting off the fraction rounds

        weight = weight * step
        self._scales = weight.abs().amax(dim=1).clamp(min=1e-12) / _LARGEST_WEIGHT
        self._weight = (weight / self._scales[:, None]).round()
        self._bias = bias - self._scales * (self._weight @ zero)
        self._packed = None
        if weight.is_cpu and torch.backends.cpu.get_cpu_capability().startswith("AVX"):
            self._packed = torch.ops.onednn.qlinear_prepack(self._weight.to(torch.int8), None)
            self._no_zeros = torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, inputs: Tensor) -> Tensor:
        steps = torch.addcmul(self._offset, inputs, self._per_step).clamp_(0, _LARGEST_INPUT)
        if self._packed is None:
            # The same integers in floats, on a GPU or a processor without the kernel.
            return torch.addcmul(self._bias, linear(steps.floor_(), self._weight), self._scales)
        return torch.ops.onednn.qlinear_pointwise(
            *(steps.to(torch.int16).to(torch.uint8), 1.0, 0),  # thrice as fast as one cast
            *(self._packed, self._scales, self._no_zeros, self._bias),
            *(1.0, 0, torch.float32, "none", [], ""),
        )


# MERGED Words as the pieces that an encoder reads.
MAX_PIECES_PER_WORD = 4
_WORDS_REMEMBERED = 2**17


class Pieces(NamedTuple):
    ids: list[int]
    word_starts: list[int]


class Splitter:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._first, self._last = tokenizer.encode("").ids
        self._unknown = tokenizer.get_vocab()["[UNK]"]
        tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is text
        self._pieces_of = lru_cache(_WORDS_REMEMBERED)(self._split_word)

    def split(self, words: Words) -> Pieces:
        ids, starts = [self._first], []
        for word in words:
            starts.append(len(ids))
            ids += self._pieces_of(word)
        return Pieces([*ids, self._last], starts)

    def _split_word(self, word: str) -> list[int]:
        ids = self._tokenizer.encode(word, add_special_tokens=False).ids
        return ids[:MAX_PIECES_PER_WORD] or [self._unknown]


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
