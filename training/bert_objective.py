"""The two ordering baselines as objectives: put a shuffled chain, with none deleted, in order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from torch import Tensor
from transformers import BertModel

from thenwhat.benchmarks.examples import shown_events
from thenwhat.benchmarks.tasks import answers
from thenwhat.models import is_exported, mark_folder
from thenwhat.models.bert_orderer import BertNetwork, BertOrderer, Head
from thenwhat.models.network_files import load_network, network_around, save_network
from thenwhat.models.packed_bart import Packed
from thenwhat.models.packed_bert import states_at, tag_rows
from thenwhat.models.pairwise import PairScorer
from thenwhat.models.pointer import Pointer
from thenwhat.models.word_pieces import WordPieces
from training.config import TrainConfig
from training.objective import Batch
from training.ordering_losses import pointer_loss, structured_svm_loss
from training.tagged_bert import tagged_bert
from training.undeleted import undeleted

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
