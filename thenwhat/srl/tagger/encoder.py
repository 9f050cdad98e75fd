"""The tagger's encoder: a tokenizer, and BERT's forward pass with int8 layers and no padding.

It is written out here, which also spares importing transformers.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import layer_norm, linear

from thenwhat.nn.attention import unpadded_attention
from thenwhat.nn.tensors import concatenated
from thenwhat.srl.frames import Words

# Seven bits: without VNNI, an x86 adds pairs of products in 16 bits, and eight would overflow.
_MAX_WEIGHT = 63
_MAX_INPUT = 255
MAX_TOKENS_PER_WORD = 4
_WORD_CACHE_SIZE = 2**17

_Op = Callable[[Tensor], Tensor]
# Makes a linear layer, given its name, weight and bias.
LinearFactory = Callable[[str, Tensor, Tensor], _Op]


class Encoding(NamedTuple):
    """A sentence's token ids, and the position among them of each word's first token."""

    ids: list[int]
    word_starts: list[int]


class WordTokenizer:
    """Encodes a sentence that is already split into words, caching each word's tokens."""

    def __init__(self, tokenizer: Tokenizer, unk_token: str = "[UNK]") -> None:
        self._tokenizer = tokenizer
        self._cls_id, self._sep_id = tokenizer.encode("").ids
        self._unk_id = tokenizer.get_vocab()[unk_token]
        tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is text
        self._word_ids = lru_cache(_WORD_CACHE_SIZE)(self._encode_word)

    def encode(self, words: Words) -> Encoding:
        ids, starts = [self._cls_id], []
        for word in words:
            starts.append(len(ids))
            ids += self._word_ids(word)
        return Encoding([*ids, self._sep_id], starts)

    def _encode_word(self, word: str) -> list[int]:
        ids = self._tokenizer.encode(word, add_special_tokens=False).ids
        return ids[:MAX_TOKENS_PER_WORD] or [self._unk_id]


class Int8Linear:
    """A linear layer in int8, with static scales so that no sentence depends on its batch.

    `input_range` has each input feature's minimum and maximum. Values beyond them are clipped.
    """

    def __init__(self, weight: Tensor, bias: Tensor, input_range: Tensor) -> None:
        low, high = input_range
        spread = (high - low).clamp(min=1e-4)
        # A few inputs are far wider than the rest. Half of that moves into the weights.
        input_scale = (spread * spread.max()).sqrt() / _MAX_INPUT
        zero_point = (-(low + high) / 2 / input_scale + _MAX_INPUT / 2).round()
        self._inverse_scale = 1 / input_scale
        self._offset = zero_point + 0.5  # so that truncation rounds

        weight = weight * input_scale
        self._scales = weight.abs().amax(dim=1).clamp(min=1e-12) / _MAX_WEIGHT
        self._weight = (weight / self._scales[:, None]).round()
        self._bias = bias - self._scales * (self._weight @ zero_point)
        self._packed = None
        if weight.is_cpu and torch.backends.cpu.get_cpu_capability().startswith("AVX"):
            self._packed = torch.ops.onednn.qlinear_prepack(self._weight.to(torch.int8), None)
            self._weight_zero_points = torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, inputs: Tensor) -> Tensor:
        quantized = torch.addcmul(self._offset, inputs, self._inverse_scale).clamp_(0, _MAX_INPUT)
        if self._packed is None:
            # The same integers in floats, on a GPU or a CPU without the kernel.
            return torch.addcmul(self._bias, linear(quantized.floor_(), self._weight), self._scales)
        return torch.ops.onednn.qlinear_pointwise(
            *(quantized.to(torch.int16).to(torch.uint8), 1.0, 0),  # 3 times as fast as one cast
            *(self._packed, self._scales, self._weight_zero_points, self._bias),
            *(1.0, 0, torch.float32, "none", [], ""),
        )


def linear_factory(input_ranges: Mapping[str, Tensor]) -> LinearFactory:
    """Make int8 layers where the input range is known, and float layers elsewhere."""

    def make(name: str, weight: Tensor, bias: Tensor) -> _Op:
        if name in input_ranges:
            return Int8Linear(weight, bias, input_ranges[name])
        return partial(linear, weight=weight, bias=bias)

    return make


class _Layer(NamedTuple):
    query_key_value: _Op
    attention_output: _Op
    attention_norm: _Op
    up_proj: _Op
    down_proj: _Op
    norm: _Op


class Encoder:
    """BERT for inference. `config` and the names of `weights` are those of transformers."""

    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, Tensor], make_linear: LinearFactory
    ) -> None:
        def norm(name: str) -> _Op:
            weight, bias = (weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
            return lambda x: layer_norm(x, weight.shape, weight, bias, config["layer_norm_eps"])

        def dense(*names: str) -> _Op:
            parts = ([weights[f"{name}.{part}"] for name in names] for part in ("weight", "bias"))
            return make_linear(names[0], *map(torch.cat, parts))

        positions = weights["embeddings.position_embeddings.weight"]
        self.max_length = len(positions)
        self._positions = positions + weights["embeddings.token_type_embeddings.weight"][0]
        self._embeddings = weights["embeddings.word_embeddings.weight"]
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
            for layer in (f"encoder.layer.{i}" for i in range(config["num_hidden_layers"]))
        ]

    def __call__(self, sentences: Sequence[Encoding]) -> Tensor:
        """The state of each word's first token, concatenated. Fastest if sorted by length."""
        token_ids = [sentence.ids for sentence in sentences]
        starts = accumulate(map(len, token_ids), initial=0)
        first_tokens = [
            [start + i for i in sentence.word_starts]
            for sentence, start in zip(sentences, starts, strict=False)
        ]
        ids = concatenated(token_ids).to(self._embeddings.device)
        positions = concatenated([range(len(row)) for row in token_ids]).to(ids.device)
        lengths = list(map(len, token_ids))
        states = self._norm(self._embeddings[ids] + self._positions[positions])
        for layer in self._layers:
            attended = unpadded_attention(layer.query_key_value(states), lengths, self._heads)
            if layer is self._layers[-1]:
                first_rows = concatenated(first_tokens).to(ids.device)
                states = states.index_select(0, first_rows)
                attended = attended.index_select(0, first_rows)
            states = layer.attention_norm(layer.attention_output(attended).add_(states))
            activations = torch.ops.aten.gelu_(layer.up_proj(states))
            states = layer.norm(layer.down_proj(activations).add_(states))
        return states
