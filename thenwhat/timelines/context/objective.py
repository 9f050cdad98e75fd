"""Train the context model's head on word states that the frozen encoder computes once."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from thenwhat.nn.objective import Batch, Objective, Weights
from thenwhat.srl.tagger.model import Tagger
from thenwhat.timelines.context.model import ContextModel, save_context_model
from thenwhat.timelines.context.network import PairNetwork
from thenwhat.timelines.context.passages import Passage, majority_labels

_WIDTH, _DROPOUT = 128, 0.2
_SENTENCES_PER_CHUNK = 4096
_NETWORK = "network."


class PairLoss(nn.Module):
    """The summed cross-entropy of a batch's judgements."""

    def __init__(self, network: PairNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, states: Tensor, lengths: Tensor, positions: Tensor, pairs: Tensor, labels: Tensor
    ) -> Tensor:
        embedded = self.network.embed(states.float(), lengths, positions)
        logits = self.network(embedded, positions, pairs)
        return binary_cross_entropy_with_logits(logits, labels, reduction="sum")


class ContextObjective(Objective):
    """Its examples are `Passage`s. It calibrates on the `dev` passage."""

    def __init__(self, passages: Sequence[Passage], dev: Passage, tagger: Tagger) -> None:
        self._dev, self._tagger = dev, tagger
        self._states = encode_sentences(tagger, passages)
        self._state_size = next(iter(self._states.values())).shape[1]
        self.model = PairLoss(PairNetwork(self._state_size, _WIDTH, _DROPOUT))

    def collate(self, examples: Sequence[Passage]) -> Batch:
        states: list[Tensor] = []
        rows: dict[tuple[int, int], int] = {}
        pairs = []
        for sentences, judgements in examples:
            pairs += [
                [
                    rows.setdefault((len(states) + sentence, word), len(rows))
                    for sentence, word in (judgement.first, judgement.second)
                ]
                for judgement in judgements
            ]
            states += [self._states[tuple(words)] for words in sentences]
        judgements = [judgement for passage in examples for judgement in passage.judgements]
        inputs = {
            "states": torch.cat(states),
            "lengths": torch.tensor([len(sentence) for sentence in states]),
            "positions": torch.tensor(list(rows)),
            "pairs": torch.tensor(pairs),
            "labels": torch.tensor([judgement.label for judgement in judgements]),
        }
        return Batch(inputs, len(judgements))

    def calibrate(self, weights: Weights, validation: Iterable[Sequence[Any]]) -> Weights:
        """Fold Platt scaling, fitted to the dev pairs' majority labels, into the output layers."""
        network = PairNetwork(self._state_size, _WIDTH)
        network.load_state_dict(_network_weights(weights))
        gold = majority_labels(self._dev.judgements)
        model = ContextModel(network, self._tagger)
        logits = torch.tensor(model.probabilities_at(self._dev.sentences, list(gold))).logit(1e-6)
        scale, bias = platt_scaling(logits, torch.tensor(list(gold.values())).float())
        scaled = {
            name: weights[name] * scale
            for name in weights
            if name.startswith((f"{_NETWORK}output.", f"{_NETWORK}linear."))
        }
        scaled[f"{_NETWORK}output.bias"] += bias
        return weights | scaled

    def export(self, weights: Weights, folder: Path) -> None:
        save_context_model(_network_weights(weights), self._tagger, folder)


def encode_sentences(tagger: Tagger, passages: Sequence[Passage]) -> dict[tuple[str, ...], Tensor]:
    """The word states of each distinct sentence, in half precision to save memory."""
    sentences = sorted({tuple(words) for p in passages for words in p.sentences}, key=len)
    states: dict[tuple[str, ...], Tensor] = {}
    for start in range(0, len(sentences), _SENTENCES_PER_CHUNK):
        chunk = sentences[start : start + _SENTENCES_PER_CHUNK]
        states.update(zip(chunk, map(Tensor.half, tagger.word_states(chunk)), strict=True))
    return states


def platt_scaling(logits: Tensor, labels: Tensor) -> tuple[float, float]:
    """The scale and the bias of the logits that minimize the cross-entropy."""
    parameters = torch.tensor([1.0, 0.0], requires_grad=True)
    optimizer = torch.optim.LBFGS([parameters], line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        value = binary_cross_entropy_with_logits(parameters[0] * logits + parameters[1], labels)
        value.backward()
        return value

    optimizer.step(loss)
    scale, bias = parameters.tolist()
    return scale, bias


def _network_weights(weights: Weights) -> Weights:
    return {
        name.removeprefix(_NETWORK): tensor
        for name, tensor in weights.items()
        if name.startswith(_NETWORK)
    }
