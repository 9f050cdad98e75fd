"""BART's forward pass for inference, on prefix trees.

It is written out here since importing transformers takes longer than all the rest of an answer.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, linear

from thenwhat.models.generation.prefix_tree import PrefixTree, step_inputs, tree_attention
from thenwhat.nn.attention import unpadded_attention
from thenwhat.nn.tensors import concatenated

# A checkpoint holds its tied embeddings under any one of these names.
EMBEDDING_NAMES = (
    "model.shared.weight",
    "model.encoder.embed_tokens.weight",
    "model.decoder.embed_tokens.weight",
    "lm_head.weight",
)
POSITION_OFFSET = 2  # BART never uses its first two position embeddings

_Op = Callable[[Tensor], Tensor]
# Makes linear layers that share their inputs, from their weights and their biases.
LinearFactory = Callable[[Sequence[Tensor], Sequence[Tensor]], _Op]


def float_linear(weights: Sequence[Tensor], biases: Sequence[Tensor]) -> _Op:
    """The outputs are joined and not the weights, which so stay mapped from their file."""
    layers = [
        # `Bf16Linears` casts only parameters.
        partial(linear, weight=nn.Parameter(weight, requires_grad=False), bias=bias)
        for weight, bias in zip(weights, biases, strict=True)
    ]
    if len(layers) == 1:
        return layers[0]
    return lambda inputs: torch.cat([layer(inputs) for layer in layers], dim=1)


class _Block(NamedTuple):
    """Attention or a feed-forward network: what comes before its core, and what comes after."""

    project_in: _Op
    project_out: _Op
    norm: _Op

    def run(self, states: Tensor, core: _Op) -> Tensor:
        """The block's output. It overwrites `states`."""
        return self.norm(states.add_(self.project_out(core(self.project_in(states)))))


class _EncoderLayer(NamedTuple):
    attention: _Block
    feed_forward: _Block


class _DecoderLayer(NamedTuple):
    attention: _Block
    encoder_keys_values: _Op
    cross_attention: _Block
    feed_forward: _Block


class Bart:
    """`config` and the names of `weights` are those of transformers. No weight is copied."""

    def __init__(
        self,
        config: Mapping[str, Any],
        weights: Mapping[str, Tensor],
        make_linear: LinearFactory = float_linear,
        make_down_projection: LinearFactory = float_linear,
    ) -> None:
        def dense(module: str, *names: str, make: LinearFactory = make_linear) -> _Op:
            return make(
                [weights[f"{module}.{name}.weight"] for name in names],
                [weights[f"{module}.{name}.bias"] for name in names],
            )

        def attention(module: str, *projections: str) -> _Block:
            norm = self._norm(f"{module}_layer_norm")
            return _Block(dense(module, *projections), dense(module, "out_proj"), norm)

        def feed_forward(layer: str) -> _Block:
            norm = self._norm(f"{layer}.final_layer_norm")
            return _Block(dense(layer, "fc1"), dense(layer, "fc2", make=make_down_projection), norm)

        def layers(side: str) -> list[str]:
            return [f"model.{side}.layers.{i}" for i in range(config[f"{side}_layers"])]

        self.config, self.weights = config, weights
        stored_name = next(filter(weights.__contains__, EMBEDDING_NAMES), EMBEDDING_NAMES[0])
        self._embeddings = weights[stored_name]
        self.device = self._embeddings.device
        self.head_weight = weights.get("lm_head.weight", self._embeddings)
        self.head_bias = weights["final_logits_bias"][0]
        self._head = float_linear([self.head_weight], [self.head_bias])
        self._activation = _activation(config["activation_function"])
        self._embed_source, self._embed_output = map(self._embedder, ("encoder", "decoder"))
        self._encoder = [
            _EncoderLayer(
                attention(f"{layer}.self_attn", "q_proj", "k_proj", "v_proj"), feed_forward(layer)
            )
            for layer in layers("encoder")
        ]
        self._decoder = [
            _DecoderLayer(
                attention(f"{layer}.self_attn", "q_proj", "k_proj", "v_proj"),
                dense(f"{layer}.encoder_attn", "k_proj", "v_proj"),
                attention(f"{layer}.encoder_attn", "q_proj"),
                feed_forward(layer),
            )
            for layer in layers("decoder")
        ]

    def prefill(self, sources: Sequence[Sequence[int]]) -> list[PrefixTree]:
        """Run the encoder once on each input, and start its cache."""
        lengths, heads = list(map(len, sources)), self.config["encoder_attention_heads"]
        tokens, positions = concatenated(sources), concatenated(list(map(range, lengths)))
        states = self._embed_source(tokens.to(self.device), positions.to(self.device))
        attend = partial(unpadded_attention, lengths=lengths, num_heads=heads)
        for encoder_layer in self._encoder:
            states = encoder_layer.attention.run(states, attend)
            states = encoder_layer.feed_forward.run(states, self._activation)
        by_layer = (
            layer.encoder_keys_values(states).view(len(states), 2, -1).split(lengths)
            for layer in self._decoder
        )
        return [PrefixTree(list(encoder_kv)) for encoder_kv in zip(*by_layer, strict=True)]

    def decode_step(self, trees: Sequence[PrefixTree]) -> None:
        """Run the decoder once over the tokens that were added to these trees."""
        sizes = [len(tree.new_tokens) for tree in trees]
        masks = [tree.attention_mask() for tree in trees]
        heads = self.config["decoder_attention_heads"]

        def self_attend(query_key_value: Tensor, layer: int) -> Tensor:
            parts = torch.unflatten(query_key_value, 1, (3, -1))
            queries, new = parts[:, 0].split(sizes), parts[:, 1:].split(sizes)
            attended = [
                tree_attention(queries[i], tree.update_cache(layer, new[i]), heads, masks[i])
                for i, tree in enumerate(trees)
            ]
            return torch.cat(attended)

        def cross_attend(queries: Tensor, layer: int) -> Tensor:
            attended = [
                tree_attention(tree_queries, tree.encoder_kv[layer], heads)
                for tree_queries, tree in zip(queries.split(sizes), trees, strict=True)
            ]
            return torch.cat(attended)

        states = self._embed_output(*step_inputs(trees, self.device))
        for i, layer in enumerate(self._decoder):
            states = layer.attention.run(states, partial(self_attend, layer=i))
            states = layer.cross_attention.run(states, partial(cross_attend, layer=i))
            states = layer.feed_forward.run(states, self._activation)
        for tree, new_states in zip(trees, states.split(sizes), strict=True):
            tree.end_step(new_states)

    def logits(self, states: Tensor) -> Tensor:
        return self._head(states)

    @cached_property
    def in_transformers(self) -> Any:
        """A `BartForConditionalGeneration` around the same tensors, to generate with or to save."""
        from transformers import BartConfig, BartForConditionalGeneration

        with torch.device("meta"):
            bart = BartForConditionalGeneration(BartConfig.from_dict(dict(self.config)))
        embeddings = dict.fromkeys(EMBEDDING_NAMES, self._embeddings)
        bart.load_state_dict(embeddings | dict(self.weights), strict=False, assign=True)
        bart.tie_weights()
        return bart.eval()

    def _embedder(self, side: str) -> Callable[[Tensor, Tensor], Tensor]:
        """The function from tokens and their positions to the input of that side's first layer."""
        embeddings, norm = self._embeddings, self._norm(f"model.{side}.layernorm_embedding")
        scale = self.config["d_model"] ** 0.5 if self.config["scale_embedding"] else 1
        by_position = self.weights[f"model.{side}.embed_positions.weight"][POSITION_OFFSET:]
        return lambda tokens, positions: norm(embeddings[tokens] * scale + by_position[positions])

    def _norm(self, module: str) -> _Op:
        weight, bias = self.weights[f"{module}.weight"], self.weights[f"{module}.bias"]
        return partial(layer_norm, normalized_shape=weight.shape, weight=weight, bias=bias)


def _activation(name: str) -> _Op:
    if name == "gelu":  # as in every released BART
        return torch.ops.aten.gelu_
    from transformers.activations import ACT2FN

    return ACT2FN[name]
