"""TemporalBART as an objective: rebuild a chain from its shuffled, incomplete events."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import (
    AddedToken,
    AutoTokenizer,
    BartForConditionalGeneration,
    GenerationConfig,
)

from thenwhat.event import Event
from thenwhat.models import mark_folder
from thenwhat.models.event_tokens import ARGUMENTS_TAG, EVENT_TAG, INDEXED_TAGS, EventTokens
from thenwhat.tensors import padded
from training.config import TrainConfig
from training.objective import Batch

_Encoded = tuple[list[int], list[int], list[float]]

_MAX_TOKENS = 768
_MAX_GENERATED_TOKENS = 375
# Each new tag starts as a token that BART can already tell apart and copy.
_FIRST_MEANINGS = {
    EVENT_TAG: " *",
    ARGUMENTS_TAG: ":",
    **{tag: f" {number}" for number, tag in enumerate(INDEXED_TAGS, start=1)},
}


class TemporalBartLoss(nn.Module):
    def __init__(self, bart: BartForConditionalGeneration) -> None:
        super().__init__()
        self.bart = bart

    def forward(self, source: Tensor, target: Tensor, scored: Tensor, weights: Tensor) -> Tensor:
        """`scored` lists the places that are not padding, since a mask would wait for the GPU."""
        states = self.bart.model(
            input_ids=source,
            attention_mask=source != self.bart.config.pad_token_id,
            decoder_input_ids=target[:, :-1],
            use_cache=False,
        ).last_hidden_state
        logits = self.bart.lm_head(states.flatten(0, 1).index_select(0, scored))
        logits = logits.float() + self.bart.final_logits_bias
        return cross_entropy(logits, target[:, 1:].flatten()[scored], reduction="none") @ weights


class TemporalBartObjective:
    def __init__(
        self, name: str, base: Path, examples: pa.Table, config: TrainConfig, indexed: bool
    ) -> None:
        self._name = name
        self._order_weight = config.order_weight
        self._examples = examples.select(["events", "shown", "words"])
        self.lengths = self._examples["words"].to_pylist()
        self._tokenizer = AutoTokenizer.from_pretrained(base)
        dropouts = ("dropout", "attention_dropout", "activation_dropout")
        settings: dict[str, Any] = dict.fromkeys(dropouts, config.dropout)
        bart = BartForConditionalGeneration.from_pretrained(base, dtype=torch.float32, **settings)
        self._add_tags(bart)
        self._tokens = EventTokens(self._tokenizer, indexed)
        self.model = TemporalBartLoss(bart)

    @torch.no_grad()
    def _add_tags(self, bart: BartForConditionalGeneration) -> None:
        known = self._tokenizer.get_vocab()
        new = [tag for tag in _FIRST_MEANINGS if tag not in known]
        added = [AddedToken(tag, lstrip=True, normalized=False, special=True) for tag in new]
        self._tokenizer.add_tokens(added, special_tokens=True)
        embeddings = bart.resize_token_embeddings(len(self._tokenizer), mean_resizing=False).weight
        for tag in new:
            meaning = self._tokenizer(_FIRST_MEANINGS[tag], add_special_tokens=False)["input_ids"]
            embeddings[self._tokenizer.convert_tokens_to_ids(tag)] = embeddings[meaning].mean(dim=0)

    def batch(self, indices: Sequence[int]) -> Batch:
        rows = self._examples.take(list(indices)).to_pylist()
        sources, targets, weights = zip(*map(self._encode, rows), strict=True)
        pad = self._tokenizer.pad_token_id
        token_weights = padded(weights, 0.0).flatten()
        scored = token_weights.nonzero()[:, 0]
        inputs = {
            "source": padded(sources, pad),
            "target": padded(targets, pad),
            "scored": scored,
            "weights": token_weights[scored],
        }
        return Batch(inputs, sum(map(sum, weights)))

    def encode(self, index: int) -> _Encoded:
        """One example's source, its target, and the weight of each token after the first."""
        return self._encode(self._examples.slice(index, 1).to_pylist()[0])

    def _encode(self, row: dict[str, Any]) -> _Encoded:
        events = [Event(event["predicate"], event["text"]) for event in row["events"]]
        shown: list[int] = row["shown"]
        target, weights = [*self._tokens.opening], [1.0]
        for position, event in enumerate(events):
            segment = self._tokens.segment(
                event, shown.index(position) if position in shown else None
            )
            segment_weights = [1.0] * len(segment)
            if position in shown:
                # The token that chooses the next event: its tag, or else its verb.
                segment_weights[0 if self._tokens.indexed else 1] = self._order_weight
            target += segment
            weights += segment_weights
        source = self._tokens.source([events[position] for position in shown])
        limit = min(_MAX_TOKENS, self.model.bart.config.max_position_embeddings)
        return source[:limit], [*target, self._tokens.last][:limit], [*weights, 1.0][: limit - 1]

    def rate_scale(self, parameter_name: str) -> float:
        return 1.0

    def export(self, weights: dict[str, Tensor], folder: Path) -> None:
        # A fresh copy, since ZeRO 3 leaves the trained model's own tensors in pieces.
        trained = self.model.bart
        bart = BartForConditionalGeneration(trained.config)
        with torch.no_grad():
            bart.final_logits_bias.copy_(trained.final_logits_bias)
            for name, parameter in bart.named_parameters():
                parameter.copy_(weights[f"bart.{name}"])
        # Not the base model's options: those ban the repeated words that events are full of.
        bart.generation_config = GenerationConfig(
            num_beams=4,
            max_length=_MAX_GENERATED_TOKENS,
            bos_token_id=self._tokens.first,
            eos_token_id=self._tokens.last,
            pad_token_id=trained.config.pad_token_id,
            decoder_start_token_id=self._tokens.opening[0],
        )
        bart.save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)
        mark_folder(folder, self._name)
