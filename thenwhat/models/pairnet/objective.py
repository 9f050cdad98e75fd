"""Train the small orderer on the pairs of each chain, and most on those that are close."""

import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, logsigmoid
from transformers import BertConfig, BertModel

from thenwhat.errors import InputError
from thenwhat.examples import Example, shown_events, with_a_pair_shown
from thenwhat.models import augmentation, is_exported, write_card
from thenwhat.models.calibration import validation_scale
from thenwhat.models.pairnet.model import (
    OUTPUT_WEIGHTS,
    PRODUCT_SCALE,
    VECTOR_SCALE,
    WORD_EMBEDDINGS,
    EventTokenizer,
    PairNet,
    Tokens,
)
from thenwhat.nn.objective import Batch, Objective, Weights, as_arrays
from thenwhat.nn.packed import Packed, dropout, late_fusion_states
from thenwhat.nn.pretrained import load_encoder
from thenwhat.nn.serialization import load_config, load_int8_weights, save_config, save_int8_weights
from thenwhat.nn.train_config import TrainConfig
from thenwhat.types import Event

_PAIR_WIDTH = 256
_HEAD_DROPOUT = 0.1
_DROPOUT_KEYS = ("hidden_dropout_prob", "attention_probs_dropout_prob")
_HEAD_LR_MULTIPLIER = 5.0  # the head is not pretrained
_SWAP_SUBJECTS_P, _BARE_STEPS_P, _DROP_AUXILIARIES_P = 0.2, 0.1, 0.4


class _Head(nn.Module):
    """Max-pools each event's tokens, and scores each pair by a bilinear form.

    One score an event cannot say that "park" follows "drive" in one list and precedes "walk in".
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.features = nn.Linear(2 * width, width)
        self.earlier, self.later = nn.Linear(width, _PAIR_WIDTH), nn.Linear(width, _PAIR_WIDTH)
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, states: Tensor, words: Tensor, events: Packed, chains: Packed) -> Tensor:
        features = self.features(torch.cat([_normalize(states), _normalize(words)], dim=1))
        pooled = events.pad(features).masked_fill(~events.mask[..., None], -torch.inf).amax(dim=1)
        vectors = dropout(_normalize(pooled) * VECTOR_SCALE, _HEAD_DROPOUT, self.training)
        earlier, later = chains.pad(self.earlier(vectors)), chains.pad(self.later(vectors))
        scores = (earlier @ later.mT * PRODUCT_SCALE + chains.pad(self.score(vectors))).float()
        return scores - scores.mT


class _NetworkWithLoss(nn.Module):
    def __init__(self, encoder: Any, gradient_checkpointing: bool) -> None:
        super().__init__()
        self.encoder, self.head = encoder, _Head(encoder.config.hidden_size)
        self._gradient_checkpointing = gradient_checkpointing

    def log_odds(self, events: Packed, joined: Packed, chains: Packed) -> Tensor:
        """`events` and `joined` hold the same tokens, by event and by chain."""
        states = late_fusion_states(self.encoder, events, joined, self._gradient_checkpointing)
        words = self.encoder.embeddings.word_embeddings(events.tokens)
        return self.head(states, words, events, chains)

    def forward(self, events: Packed, joined: Packed, chains: Packed) -> Tensor:
        """`chains` holds each event's true position, which the network does not see."""
        log_odds = self.log_odds(events, joined, chains)
        return near_pair_loss(log_odds, chains.pad(chains.tokens), chains.mask)


def near_pair_loss(log_odds: Tensor, positions: Tensor, mask: Tensor) -> Tensor:
    """Each chain's mean cross-entropy, with a pair weighted by the inverse of its distance.

    Distant pairs are mostly settled by what sounds like a start or an end, which holds for one
    style of writing only.
    """
    distances = positions[:, None] - positions[:, :, None]
    weights = ((distances > 0) & mask[:, None] & mask[:, :, None]) / distances.clamp(min=1)
    return ((-logsigmoid(log_odds) * weights).sum(dim=(1, 2)) / weights.sum(dim=(1, 2))).sum()


class PairNetObjective(Objective):
    model: _NetworkWithLoss

    def __init__(self, name: str, base: Path, config: TrainConfig) -> None:
        if is_exported(base):
            network_config, self._tokenizer = load_config(base, EventTokenizer)
            network_config |= dict.fromkeys(_DROPOUT_KEYS, config.dropout)
            encoder = BertModel(BertConfig(**network_config), add_pooling_layer=False)
        else:
            encoder, backend = load_encoder(base, config.dropout, markers={})
            self._tokenizer = EventTokenizer(backend, encoder.config.max_position_embeddings)
        if encoder.config.hidden_act != "gelu":
            raise InputError(f"For {name}, train.encoder must be a BERT whose activation is GELU.")
        self.model = _NetworkWithLoss(encoder, config.checkpoint_activations)
        if is_exported(base):
            previous = load_int8_weights(base)
            self.model.load_state_dict({key: torch.tensor(w) for key, w in previous.items()})
        self._name, self._network_config = name, encoder.config.to_diff_dict()
        # Frozen, so that a word which training never saw stays comparable with those that it did.
        embeddings = self.model.get_parameter(WORD_EMBEDDINGS).requires_grad_(False)
        self._frozen = {WORD_EMBEDDINGS: embeddings.detach()}

    def collate(self, examples: Sequence[Example]) -> Batch:
        # A deleted event stays out, so that each shuffle of a chain has other neighbours.
        examples = [with_a_pair_shown(example) for example in examples]
        encoded = [self._encode(_augment(shown_events(example))) for example in examples]
        inputs = {
            "events": Packed.of([tokens for events in encoded for tokens in events]),
            "joined": Packed.of([sum(events, ()) for events in encoded]),
            "chains": Packed.of([example["shown"] for example in examples]),
        }
        return Batch(inputs, len(examples))

    def lr_multiplier(self, parameter_name: str) -> float:
        return _HEAD_LR_MULTIPLIER if parameter_name.startswith("head.") else 1.0

    def for_inference(self, weights: Weights) -> PairNet:
        return PairNet(self._network_config, as_arrays(self._frozen | weights), self._tokenizer)

    def calibrate(self, weights: Weights, validation: Iterable[Sequence[Example]]) -> Weights:
        scale = validation_scale(self.for_inference(weights), validation)
        return weights | {name: weights[name] * scale for name in OUTPUT_WEIGHTS}

    def export(self, weights: Weights, folder: Path) -> None:
        save_config(folder, self._network_config, self._tokenizer, pretty=False)
        save_int8_weights(folder, as_arrays(self._frozen | weights))
        write_card(folder, self._name)

    def _encode(self, events: Sequence[Event]) -> list[Tokens]:
        """Truncate the events to fit, since one chain must not stop training."""
        limit = max(1, self._tokenizer.max_length // len(events))
        return [self._tokenizer.encode(event.text)[:limit] for event in events]


def _augment(events: list[Event]) -> list[Event]:
    rng = random.Random(repr([event.text for event in events]))
    if rng.random() < _BARE_STEPS_P:
        return augmentation.as_steps(events, rng)
    if rng.random() < _SWAP_SUBJECTS_P:
        events = augmentation.shuffle_subjects(events, rng)
    return augmentation.drop_auxiliaries(events) if rng.random() < _DROP_AUXILIARIES_P else events


def _normalize(states: Tensor) -> Tensor:
    return layer_norm(states, states.shape[-1:])
