"""BART's loss on a batch with no padding: neither the layers nor the vocabulary see any."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.utils.checkpoint import checkpoint

from thenwhat.models.packed_bart import Packed, decoder_layer, encoder_layer, first_states


class TemporalBartLoss(nn.Module):
    def __init__(self, bart: Any, checkpoint_activations: bool) -> None:
        super().__init__()
        self.bart = bart
        self._recomputes = checkpoint_activations
        self._has_bias = bool(bart.final_logits_bias.any())  # BART's own is zero

    def forward(self, source: Packed, target: Packed, labels: Tensor, weights: Tensor) -> Tensor:
        model = self.bart.model
        # One look-up, since each makes a gradient as large as the whole vocabulary.
        embedded = model.shared(torch.cat([source.tokens, target.tokens]))
        of_source, of_target = embedded.split([len(source.tokens), len(target.tokens)])
        encoded = first_states(model.encoder, of_source, source.positions)
        for layer in model.encoder.layers:
            encoded = self._run(encoder_layer, layer, encoded, source)
        states = first_states(model.decoder, of_target, target.positions)
        for layer in model.decoder.layers:
            states = self._run(decoder_layer, layer, states, encoded, target, source)
        logits = self.bart.lm_head(states).float()
        if self._has_bias:
            logits = logits + self.bart.final_logits_bias
        return cross_entropy(logits, labels, reduction="none") @ weights

    def _run(self, function: Callable[..., Tensor], *arguments: Any) -> Tensor:
        if self._recomputes:
            return checkpoint(function, *arguments, use_reentrant=True)
        return function(*arguments)
