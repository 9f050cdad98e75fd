"""The two ordering baselines as objectives: put a shuffled chain, with none deleted, in order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import BertModel

from thenwhat.benchmarks.tasks import answers
from thenwhat.examples import shown_events, undeleted
from thenwhat.models import is_exported, mark_folder
from thenwhat.models.bert_baselines.ilp import best_order
from thenwhat.models.bert_baselines.model import BertNetwork, BertOrderer, Head, PairScorer, Pointer
from thenwhat.nn.objective import Batch
from thenwhat.nn.packed import Packed, states_at, tag_rows
from thenwhat.nn.pretrained_bert import tagged_bert
from thenwhat.nn.serialization import load_network, network_around, save_network
from thenwhat.nn.tokenizers import WordPieces
from thenwhat.nn.train_config import TrainConfig


# MERGED The ordering baselines' losses, summed over lines that have their events in the true order.
def structured_svm_loss(
    scorer: Callable[[Tensor], Tensor], events: Tensor, present: Tensor
) -> Tensor:
    """The true order must beat each other by as many points as that has pairs wrong.

    A chain's worst shortfall is divided by its pairs, so that chains count alike, as in the metric.
    """
    scores, counts = scorer(events), present.sum(dim=1)
    tables = scores.detach().cpu().double().numpy()
    is_swapped = np.zeros(tables.shape, bool)
    for table, swapped, count in zip(tables, is_swapped, counts.tolist(), strict=True):
        # The worst rival is the best order once each wrong pair earns a point.
        places = np.argsort(best_order(table[:count, :count] + np.tri(count, k=-1)))
        swapped[:count, :count] = np.triu(places[:, None] > places)
    # The pairs that the two orders share cancel. The truth is a rival too, so no sum is negative.
    shortfalls = (1 + scores.mT - scores) * torch.as_tensor(is_swapped, device=scores.device)
    return (shortfalls.sum(dim=(1, 2)) / (counts * (counts - 1) // 2).clamp(min=1)).sum()


def pointer_loss(pointer: Pointer, events: Tensor, present: Tensor) -> Tensor:
    return -pointer(events, present).sum()


_Example = dict[str, Any]
_Loss = Callable[[Any, Tensor, Tensor], Tensor]

_VALIDATION_BEAMS = 4
_HEAD_RATE_SCALE = 10.0  # the head starts from nothing, and BERT does not


class _NetworkWithLoss(BertNetwork):
    def __init__(self, bert: BertModel, head: type[Head], loss: _Loss, recomputes: bool) -> None:
        super().__init__(bert, head)
        self._loss, self._recomputes = loss, recomputes

    def forward(self, source: Packed, tags: Packed) -> Tensor:
        """`tags` has each line's events in their true order, which BERT does not see."""
        events = states_at(self.bert, source, tags, self._recomputes)
        return self._loss(self.head, events, tags.is_token)


class _BertObjective:
    def __init__(
        self, name: str, base: Path, config: TrainConfig, head: type[Head], loss: _Loss
    ) -> None:
        self._build = partial(BertNetwork.of, head=head)
        if is_exported(base):
            last, self._pieces = load_network(base, self._build, WordPieces)
            bert = BertModel(last.bert.config, add_pooling_layer=False)
        else:
            last, (bert, tokenizer) = None, tagged_bert(base, config.dropout)
            self._pieces = WordPieces(tokenizer, bert.config.max_position_embeddings)
        self._name, self._settings = name, bert.config.to_diff_dict()
        self.model = _NetworkWithLoss(bert, head, loss, config.checkpoint_activations)
        if last:
            self.model.load_state_dict(last.state_dict())

    def batch(self, examples: Sequence[_Example]) -> Batch:
        shuffles = [*map(undeleted, examples)]
        sources = [
            self._pieces.sequence(self._pieces.fitted([one["events"][at]["text"] for at in shown]))
            for one, shown in zip(examples, shuffles, strict=True)
        ]
        in_true_order = [
            [row for _, row in sorted(zip(shown, rows, strict=False))]
            for shown, rows in zip(shuffles, tag_rows(sources, self._pieces.tag), strict=True)
        ]
        inputs = {"source": Packed.of(sources), "tags": Packed.of(in_true_order)}
        return Batch(inputs, len(examples))

    def rate_scale(self, parameter_name: str) -> float:
        return _HEAD_RATE_SCALE if parameter_name.startswith("head.") else 1.0

    def scores(
        self, weights: dict[str, Tensor], parts: Iterable[Sequence[_Example]]
    ) -> Iterator[float]:
        """Pairwise accuracy, on the chains that can be read."""
        network = network_around(weights, self._build, self._settings)
        orderer = BertOrderer(network, self._pieces, _VALIDATION_BEAMS)
        for part in parts:
            whole = (example | {"shown": undeleted(example)} for example in part)
            readable = [one for one in whole if self._pieces.can_read(shown_events(one))]
            yield from (answer.pairwise_accuracy for answer in answers(orderer, readable))

    def export(self, weights: dict[str, Tensor], folder: Path) -> None:
        save_network(folder, weights, self._settings, self._pieces)
        mark_folder(folder, self._name)


class PairwiseObjective(_BertObjective):
    def __init__(self, name: str, base: Path, config: TrainConfig) -> None:
        super().__init__(name, base, config, PairScorer, structured_svm_loss)


class PointerObjective(_BertObjective):
    def __init__(self, name: str, base: Path, config: TrainConfig) -> None:
        super().__init__(name, base, config, Pointer, pointer_loss)
