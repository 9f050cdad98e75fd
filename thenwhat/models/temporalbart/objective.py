"""Train TemporalBART to rebuild a chain from its shuffled, incomplete events."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.utils.checkpoint import checkpoint
from transformers import AutoTokenizer, BartForConditionalGeneration

from thenwhat.examples import Example, undeleted
from thenwhat.models import is_exported, write_card
from thenwhat.models.record import read_record
from thenwhat.models.temporalbart import TemporalBartSpec
from thenwhat.models.temporalbart.generate import generation_config
from thenwhat.models.temporalbart.model import TemporalBart
from thenwhat.models.temporalbart.network import Bart
from thenwhat.models.temporalbart.scoring import LoadedBart
from thenwhat.models.temporalbart.tokenization import (
    ARGUMENTS_TAG,
    EVENT_TAG,
    INDEXED_TAGS,
    MASKED_LOGIT,
    TemporalBartTokenizer,
    add_tags,
)
from thenwhat.nn.objective import Batch, Objective, Weights
from thenwhat.nn.packed import Packed, add_positions, decoder_layer, encoder_layer
from thenwhat.nn.pretrained import add_marker_embeddings
from thenwhat.nn.tensors import concatenated
from thenwhat.nn.train_config import TrainConfig
from thenwhat.types import Event

_MAX_LENGTH = 768
_VALIDATION_BEAMS = 4
# Each new tag starts as a token that BART can already tell apart and copy.
_TAG_INITIALIZERS = {
    EVENT_TAG: " *",
    ARGUMENTS_TAG: ":",
    **{tag: f" {number}" for number, tag in enumerate(INDEXED_TAGS, start=1)},
}


class EncodedExample(NamedTuple):
    source: list[int]
    target: list[int]
    weights: list[float]  # in the loss, of each target token after the first


class TemporalBartLoss(nn.Module):
    """BART's weighted cross-entropy, on a packed batch."""

    def __init__(self, bart: Any, gradient_checkpointing: bool) -> None:
        super().__init__()
        self.bart = bart
        self._gradient_checkpointing = gradient_checkpointing
        self._has_bias = bool(bart.final_logits_bias.any())  # BART's own is zero

    def forward(self, source: Packed, target: Packed, labels: Tensor, weights: Tensor) -> Tensor:
        model = self.bart.model
        # One look-up, since each makes a gradient as large as the whole vocabulary.
        embedded = model.shared(torch.cat([source.tokens, target.tokens]))
        source_embedded, target_embedded = embedded.split([len(source.tokens), len(target.tokens)])
        encoded = add_positions(model.encoder, source_embedded, source.positions)
        for layer in model.encoder.layers:
            encoded = self._run(encoder_layer, layer, encoded, source)
        states = add_positions(model.decoder, target_embedded, target.positions)
        for layer in model.decoder.layers:
            states = self._run(decoder_layer, layer, states, encoded, target, source)
        logits = self.bart.lm_head(states).float()
        if self._has_bias:
            logits = logits + self.bart.final_logits_bias
        return cross_entropy(logits, labels, reduction="none") @ weights

    def _run(self, function: Callable[..., Tensor], *arguments: Any) -> Tensor:
        if self._gradient_checkpointing:
            return checkpoint(function, *arguments, use_reentrant=True)
        return function(*arguments)


def _enable_masked_tags(bart: Any, tokenizer: Tokenizer) -> None:
    """An imported plain model has indexed tags that it never learnt, and cannot write."""
    [bias] = bart.final_logits_bias
    masked = [tag for tag in INDEXED_TAGS if bias[tokenizer.token_to_id(tag)] <= MASKED_LOGIT]
    add_marker_embeddings(bart, tokenizer, {tag: _TAG_INITIALIZERS[tag] for tag in masked})
    bart.final_logits_bias[0, [tokenizer.token_to_id(tag) for tag in masked]] = 0


class TemporalBartObjective(Objective):
    model: TemporalBartLoss

    def __init__(self, spec: TemporalBartSpec, base: Path, config: TrainConfig) -> None:
        self._spec, self._config = spec, config
        base_decoding = read_record(base).decoding if is_exported(base) else None
        self._decoding = spec.usable_decoding(base_decoding)
        self._hf_tokenizer = AutoTokenizer.from_pretrained(base)
        bart = BartForConditionalGeneration.from_pretrained(
            base,
            dtype=torch.float32,
            dropout=config.dropout,
            attention_dropout=config.dropout,
            activation_dropout=config.dropout,
        )
        vocabulary = self._hf_tokenizer.get_vocab()
        new_tags = {tag: text for tag, text in _TAG_INITIALIZERS.items() if tag not in vocabulary}
        add_tags(self._hf_tokenizer, new_tags)
        add_marker_embeddings(bart, self._hf_tokenizer.backend_tokenizer, new_tags)
        if spec.indexed:
            _enable_masked_tags(bart, self._hf_tokenizer.backend_tokenizer)
        max_length = bart.config.max_position_embeddings
        authors_format = getattr(bart.config, "authors_spelling", False)
        self._tokenizer = TemporalBartTokenizer(
            deepcopy(self._hf_tokenizer.backend_tokenizer), spec.indexed, max_length, authors_format
        )
        self.model = TemporalBartLoss(bart, config.checkpoint_activations)

    def collate(self, examples: Sequence[Example]) -> Batch:
        sources, targets, weights = zip(*map(self.encode, examples), strict=True)
        inputs = {
            "source": Packed.of(sources),
            "target": Packed.of([target[:-1] for target in targets]),
            "labels": concatenated([target[1:] for target in targets]),
            "weights": torch.tensor([weight for row in weights for weight in row]),
        }
        return Batch(inputs, sum(map(sum, weights)))

    def encode(self, example: Example) -> EncodedExample:
        tokenizer = self._tokenizer
        events = [Event(event["predicate"], event["text"]) for event in example["events"]]
        shown: list[int] = example["shown"] if self._spec.deletion else undeleted(example)
        target, weights = list(tokenizer.prefix), [1.0] * (len(tokenizer.prefix) - 1)
        for position, event in enumerate(events):
            segment = tokenizer.segment(event, shown.index(position) if position in shown else None)
            segment_weights = [1.0] * len(segment)
            if self._has_order_weight(position, shown):
                # The token that chooses the next event: its tag, or else its verb.
                segment_weights[0 if tokenizer.indexed else 1] = self._config.order_weight
            target += segment
            weights += segment_weights
        source = tokenizer.source([events[position] for position in shown])
        limit = min(_MAX_LENGTH, tokenizer.max_length)
        return EncodedExample(
            source[:limit], [*target, tokenizer.eos_id][:limit], [*weights, 1.0][: limit - 1]
        )

    def for_inference(self, weights: Weights) -> TemporalBart:
        model = LoadedBart(self._bart_from(weights), self._tokenizer)
        return TemporalBart(model, "choices", _VALIDATION_BEAMS)

    def export(self, weights: Weights, folder: Path) -> None:
        bart = self._bart_from(weights).in_transformers
        bart.generation_config = generation_config(self._tokenizer, bart.config.pad_token_id)
        bart.save_pretrained(folder)
        self._hf_tokenizer.save_pretrained(folder)
        write_card(folder, self._spec.name, self._decoding)

    def _has_order_weight(self, position: int, shown: list[int]) -> bool:
        if self._config.order_weight_on == "shown":
            return position in shown
        return sum(other >= position for other in shown) >= 2  # so there is a choice to make

    def _bart_from(self, weights: Weights) -> Bart:
        """Build a BART around these tensors, with no copy."""
        trained = self.model.bart
        state = {name.removeprefix("bart."): tensor for name, tensor in weights.items()}
        state["final_logits_bias"] = trained.final_logits_bias.to(state["model.shared.weight"])
        return Bart(trained.config.to_dict(), state)
