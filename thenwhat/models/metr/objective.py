"""Train MEtR and its baselines to rank a shuffled chain, with no event deleted, in its context."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from torch import Tensor

from thenwhat.errors import InputError
from thenwhat.examples import Example, shown_input, undeleted
from thenwhat.models import is_exported, write_card
from thenwhat.models.metr import RankerOptions, RankerSpec
from thenwhat.models.metr.losses import LOSSES
from thenwhat.models.metr.model import (
    EncodedBatch,
    EncoderRanker,
    RankerNetwork,
    load_ranker_network,
)
from thenwhat.models.metr.tokenization import TRIGGER_MARKERS, Encoding, MetrTokenizer
from thenwhat.models.spec import Hyperparameters
from thenwhat.nn.objective import Batch, Objective, Weights
from thenwhat.nn.packed import position_offset
from thenwhat.nn.pretrained import load_encoder
from thenwhat.nn.schedules import Schedule, cosine_schedule
from thenwhat.nn.serialization import network_from_weights, save_network
from thenwhat.nn.tensors import padded
from thenwhat.nn.train_config import LoopConfig
from thenwhat.protocols import ContextRanker
from thenwhat.types import OrderingInput

_MARKER_INITIALIZERS = dict(zip(TRIGGER_MARKERS, (" [", " ]"), strict=True))


class _NetworkWithLoss(RankerNetwork):
    def __init__(self, encoder: Any, spec: RankerSpec, hparams: Hyperparameters) -> None:
        super().__init__(encoder, spec.head, hparams.options.markers)
        self._loss = LOSSES[spec.loss]
        self._gradient_checkpointing = hparams.train.checkpoint_activations

    def forward(self, batch: EncodedBatch, targets: Tensor) -> Tensor:
        outputs = self.outputs(batch, self._gradient_checkpointing)
        return self._loss(outputs, targets, batch.event_mask)


class RankerObjective(Objective):
    model: _NetworkWithLoss

    def __init__(self, spec: RankerSpec, base: Path, hparams: Hyperparameters) -> None:
        self._spec = spec
        self._options: RankerOptions = hparams.options
        self._build = partial(RankerNetwork.from_config, head=spec.head)
        previous = None
        if is_exported(base):
            previous, self._tokenizer = load_ranker_network(base, spec.head)
            encoder = self._build(previous.config()).encoder
        else:
            encoder, backend = load_encoder(base, hparams.train.dropout, _MARKER_INITIALIZERS)
            limit = encoder.config.max_position_embeddings - position_offset(encoder)
            self._tokenizer = MetrTokenizer(backend, min(limit, self._options.max_tokens or limit))
        self.model = _NetworkWithLoss(encoder, spec, hparams)
        if previous:
            self.model.load_state_dict(previous.state_dict())
        self._frozen = _freeze(self.model, self._options.frozen_layers)

    def collate(self, examples: Sequence[Example]) -> Batch:
        examples = [example | {"shown": undeleted(example)} for example in examples]
        batch = EncodedBatch.of([self._encode(shown_input(example)) for example in examples])
        ranks = padded([example["shown"] for example in examples])
        return Batch({"batch": batch, "targets": ranks}, len(examples))

    def lr_schedule(self, config: LoopConfig) -> Schedule:
        return cosine_schedule(config, self._options.cycles)

    def for_inference(self, weights: Weights) -> ContextRanker:
        return EncoderRanker(self._network(weights), self._tokenizer, self._spec.pair_input)

    def export(self, weights: Weights, folder: Path) -> None:
        save_network(folder, self._frozen | weights, self.model.config(), self._tokenizer)
        write_card(folder, self._spec.name)

    def _encode(self, item: OrderingInput) -> Encoding:
        """Encode an input, halving its events until they fit, so that no chain stops training."""
        markers, pair_input = self.model.markers, self._spec.pair_input
        longest = max(len(event.text) for event in item.events)
        while (longest := longest // 2) > 0:
            with suppress(InputError):
                return self._tokenizer.encode_truncated(item, markers, pair_input)
            item = OrderingInput([replace(e, text=e.text[:longest]) for e in item.events])
        return self._tokenizer.encode_truncated(item, markers, pair_input)

    def _network(self, weights: Weights) -> RankerNetwork:
        device = next(iter(weights.values())).device
        frozen = {name: tensor.to(device) for name, tensor in self._frozen.items()}
        return network_from_weights(frozen | weights, self._build, self.model.config())


def _freeze(network: RankerNetwork, count: int) -> Weights:
    """Freeze the embeddings and `count` layers. Returns their weights, which checkpoints lack."""
    layers = network.encoder.encoder.layer
    if count >= len(layers):
        raise InputError(
            f"ranker.frozen_layers is {count}, and the encoder has {len(layers)}: one must learn."
        )
    if count:
        for module in (network.encoder.embeddings, *layers[:count]):
            module.requires_grad_(False)
    return {name: p.detach() for name, p in network.named_parameters() if not p.requires_grad}
