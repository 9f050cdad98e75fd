"""Train the ordering baselines to put a shuffled chain, with no event deleted, in order.

Each loss is summed over a batch whose events are in their true order.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import BertModel

from thenwhat.examples import Example, undeleted
from thenwhat.models import is_exported, write_card
from thenwhat.models.bert_baselines import BertBaselineSpec
from thenwhat.models.bert_baselines.ilp import best_order
from thenwhat.models.bert_baselines.model import HEADS, BertNetwork, BertOrderer, Pointer
from thenwhat.nn.objective import Batch, Objective, Weights
from thenwhat.nn.packed import Packed, bert_states, rows_of_token
from thenwhat.nn.pretrained import load_tagged_bert
from thenwhat.nn.serialization import load_network, network_from_weights, save_network
from thenwhat.nn.tokenizers import BertEventTokenizer
from thenwhat.nn.train_config import TrainConfig

_VALIDATION_BEAMS = 4
_HEAD_LR_MULTIPLIER = 10.0  # the head is not pretrained


def structured_svm_loss(scorer: Callable[[Tensor], Tensor], events: Tensor, mask: Tensor) -> Tensor:
    """A hinge loss: the true order must beat each other by as many points as that has pairs wrong.

    A chain's worst violation is divided by its pairs, so that chains count alike, as in the metric.
    """
    scores, counts = scorer(events), mask.sum(dim=1)
    tables = scores.detach().cpu().double().numpy()
    is_swapped = np.zeros(tables.shape, bool)
    for table, swapped, count in zip(tables, is_swapped, counts.tolist(), strict=True):
        # Loss-augmented decoding: the best order once each wrong pair earns a point.
        ranks = np.argsort(best_order(table[:count, :count] + np.tri(count, k=-1)))
        swapped[:count, :count] = np.triu(ranks[:, None] > ranks)
    # The pairs that the two orders share cancel. The truth is a candidate, so no sum is negative.
    violations = (1 + scores.mT - scores) * torch.as_tensor(is_swapped, device=scores.device)
    return (violations.sum(dim=(1, 2)) / (counts * (counts - 1) // 2).clamp(min=1)).sum()


def pointer_loss(pointer: Pointer, events: Tensor, mask: Tensor) -> Tensor:
    return -pointer(events, mask).sum()


_LOSSES: dict[str, Callable[[Any, Tensor, Tensor], Tensor]] = {
    "pairwise": structured_svm_loss,
    "pointer": pointer_loss,
}


class _NetworkWithLoss(BertNetwork):
    def __init__(self, bert: BertModel, head: str, gradient_checkpointing: bool) -> None:
        super().__init__(bert, HEADS[head])
        self._loss, self._gradient_checkpointing = _LOSSES[head], gradient_checkpointing

    def forward(self, source: Packed, tags: Packed) -> Tensor:
        """`tags` lists each sequence's events in their true order, which BERT does not see."""
        events = bert_states(self.bert, source, tags, self._gradient_checkpointing)
        return self._loss(self.head, events, tags.mask)


class BertObjective(Objective):
    def __init__(self, spec: BertBaselineSpec, base: Path, config: TrainConfig) -> None:
        self._spec = spec
        self._build = partial(BertNetwork.from_config, head=HEADS[spec.head])
        previous = None
        if is_exported(base):
            previous, self._tokenizer = load_network(base, self._build, BertEventTokenizer)
            bert = BertModel(previous.bert.config, add_pooling_layer=False)
        else:
            bert, self._tokenizer = load_tagged_bert(base, config.dropout)
        self._network_config = bert.config.to_diff_dict()
        self.model = _NetworkWithLoss(bert, spec.head, config.checkpoint_activations)
        if previous:
            self.model.load_state_dict(previous.state_dict())

    def collate(self, examples: Sequence[Example]) -> Batch:
        shuffles, sources = [undeleted(example) for example in examples], []
        for example, shown in zip(examples, shuffles, strict=True):
            texts = [example["events"][position]["text"] for position in shown]
            sources.append(self._tokenizer.join(self._tokenizer.truncated_segments(texts)))
        tag_rows = rows_of_token(sources, self._tokenizer.tag_id)
        in_true_order = [
            [row for _, row in sorted(zip(shown, rows, strict=False))]
            for shown, rows in zip(shuffles, tag_rows, strict=True)
        ]
        inputs = {"source": Packed.of(sources), "tags": Packed.of(in_true_order)}
        return Batch(inputs, len(examples))

    def lr_multiplier(self, parameter_name: str) -> float:
        return _HEAD_LR_MULTIPLIER if parameter_name.startswith("head.") else 1.0

    def for_inference(self, weights: Weights) -> BertOrderer:
        network = network_from_weights(weights, self._build, self._network_config)
        return BertOrderer(network, self._tokenizer, _VALIDATION_BEAMS)

    def export(self, weights: Weights, folder: Path) -> None:
        save_network(folder, weights, self._network_config, self._tokenizer)
        write_card(folder, self._spec.name)
