"""TemporalBART as an objective: rebuild a chain from its shuffled, incomplete events."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.utils.checkpoint import checkpoint
from transformers import AddedToken, AutoTokenizer, BartForConditionalGeneration

from thenwhat.benchmarks.tasks import answers
from thenwhat.errors import InputError
from thenwhat.examples import shown_events, undeleted
from thenwhat.models import mark_folder
from thenwhat.models.temporalbart.generate import generation_config
from thenwhat.models.temporalbart.model import Parts, TemporalBart
from thenwhat.models.temporalbart.search import by_choices
from thenwhat.models.temporalbart.tokenization import (
    ARGUMENTS_TAG,
    EVENT_TAG,
    INDEXED_TAGS,
    EventTokens,
)
from thenwhat.nn.objective import Batch
from thenwhat.nn.packed import Packed, decoder_layer, encoder_layer, first_states
from thenwhat.nn.tensors import joined
from thenwhat.nn.train_config import TrainConfig
from thenwhat.types import Event


# MERGED BART's loss on a batch with no padding: neither the layers nor the vocabulary see any.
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


_Example = dict[str, Any]
_Encoded = tuple[list[int], list[int], list[float]]

_MAX_TOKENS = 768
_VALIDATION_BEAMS = 4
# Each new tag starts as a token that BART can already tell apart and copy.
_FIRST_MEANINGS = {
    EVENT_TAG: " *",
    ARGUMENTS_TAG: ":",
    **{tag: f" {number}" for number, tag in enumerate(INDEXED_TAGS, start=1)},
}


class TemporalBartObjective:
    def __init__(
        self, name: str, base: Path, config: TrainConfig, indexed: bool, deletion: bool = True
    ) -> None:
        self._name, self._deletion = name, deletion
        self._order_weight = config.order_weight
        self._weighs_choices = config.order_weight_on == "choices"
        self._tokenizer = AutoTokenizer.from_pretrained(base)
        dropouts = ("dropout", "attention_dropout", "activation_dropout")
        settings: dict[str, Any] = dict.fromkeys(dropouts, config.dropout)
        bart = BartForConditionalGeneration.from_pretrained(base, dtype=torch.float32, **settings)
        self._add_tags(bart)
        self._tokens = EventTokens(self._tokenizer, indexed, bart.config.max_position_embeddings)
        self.model = TemporalBartLoss(bart, config.checkpoint_activations)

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

    def batch(self, examples: Sequence[_Example]) -> Batch:
        sources, targets, weights = zip(*map(self.encode, examples), strict=True)
        inputs = {
            "source": Packed.of(sources),
            "target": Packed.of([target[:-1] for target in targets]),
            "labels": joined([target[1:] for target in targets]),
            "weights": torch.tensor([weight for own in weights for weight in own]),
        }
        return Batch(inputs, sum(map(sum, weights)))

    def encode(self, row: _Example) -> _Encoded:
        """One example's source, its target, and the weight of each token after the first."""
        events = [Event(event["predicate"], event["text"]) for event in row["events"]]
        shown: list[int] = row["shown"] if self._deletion else undeleted(row)
        target, weights = [*self._tokens.opening], [1.0]
        for position, event in enumerate(events):
            segment = self._tokens.segment(
                event, shown.index(position) if position in shown else None
            )
            segment_weights = [1.0] * len(segment)
            is_a_choice = sum(at >= position for at in shown) >= 2
            if is_a_choice if self._weighs_choices else position in shown:
                # The token that chooses the next event: its tag, or else its verb.
                segment_weights[0 if self._tokens.indexed else 1] = self._order_weight
            target += segment
            weights += segment_weights
        source = self._tokens.source([events[position] for position in shown])
        limit = min(_MAX_TOKENS, self._tokens.room)
        return source[:limit], [*target, self._tokens.last][:limit], [*weights, 1.0][: limit - 1]

    def rate_scale(self, parameter_name: str) -> float:
        return 1.0

    def scores(
        self, weights: dict[str, Tensor], parts: Iterable[Sequence[_Example]]
    ) -> Iterator[float]:
        """Pairwise accuracy, by which the authors choose their checkpoint."""
        parts_of_model = Parts(self._with(weights), self._tokens)
        orderer = TemporalBart(parts_of_model, by_choices, _VALIDATION_BEAMS)
        for part in parts:
            for answer in answers(orderer, [*filter(self._can_be_read, part)]):
                yield answer.pairwise_accuracy

    def _can_be_read(self, example: _Example) -> bool:
        """One that cannot must not end a run that may have taken days."""
        try:
            return bool(self._tokens.spell(shown_events(example)))
        except InputError:
            return False

    def export(self, weights: dict[str, Tensor], folder: Path) -> None:
        bart = self._with(weights)
        bart.generation_config = generation_config(self._tokens, bart.config.pad_token_id)
        bart.save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)
        mark_folder(folder, self._name)

    def _with(self, weights: dict[str, Tensor]) -> Any:
        """A model around these very tensors, since ZeRO 3 leaves the trained one's in pieces."""
        trained = self.model.bart
        with torch.device("meta"):
            bart = BartForConditionalGeneration(trained.config)
        own = {name.removeprefix("bart."): tensor for name, tensor in weights.items()}
        bias = trained.final_logits_bias.to(own["model.shared.weight"])
        bart.load_state_dict(own | {"final_logits_bias": bias}, strict=False, assign=True)
        bart.tie_weights()
        return bart.eval()
