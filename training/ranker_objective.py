"""MEtR and its baselines as objectives: rank a shuffled chain, none deleted, in its context."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from thenwhat.benchmarks.examples import shown_scene
from thenwhat.benchmarks.tasks import RANKING
from thenwhat.errors import InputError
from thenwhat.models import is_exported, mark_folder
from thenwhat.models.network_files import load_network, network_around, save_network
from thenwhat.models.packed_bert import first_position
from thenwhat.models.protocols import ContextRanker
from thenwhat.models.scene_network import Head, SceneNetwork, Spelt
from thenwhat.models.scene_ranker import DESIGNS, Design, EncoderRanker
from thenwhat.models.scene_tokens import TRIGGER_MARKERS, SceneTokens, Spelling
from thenwhat.scene import Scene
from thenwhat.tensors import padded
from training import ranking_losses
from training.config import TrainConfig
from training.objective import Batch
from training.ranker_config import RankerTraining
from training.undeleted import undeleted

_Example = dict[str, Any]
_Loss = Callable[[Tensor, Tensor, Tensor], Tensor]

_LOSSES: dict[str, _Loss] = {
    "metr-sol": ranking_losses.sequence_order_loss,
    "metr-oce": ranking_losses.order_cross_entropy,
    "metr-sol-oce": ranking_losses.summed_order_losses,
    "metr-pair-sol": ranking_losses.sequence_order_loss,
    "metr-pair-oce": ranking_losses.order_cross_entropy,
    "listwise": ranking_losses.listwise_loss,
    "mcm": ranking_losses.place_loss,
    "bere": ranking_losses.box_loss,
}
_FIRST_MEANINGS = dict(zip(TRIGGER_MARKERS, (" [", " ]"), strict=True))


class _NetworkWithLoss(SceneNetwork):
    def __init__(self, encoder: Any, head: type[Head], loss: _Loss, config: RankerTraining) -> None:
        super().__init__(encoder, head, config.markers)
        self._loss, self._recomputes = loss, config.checkpoint_activations

    def forward(self, spelt: Spelt, truth: Tensor) -> Tensor:
        return self._loss(self.outputs(spelt, self._recomputes), truth, spelt.present)


@torch.no_grad()
def _with_markers(base: Path, config: RankerTraining) -> tuple[Any, SceneTokens]:
    tokenizer = AutoTokenizer.from_pretrained(base).backend_tokenizer
    tokenizer.no_padding()
    dropouts = ("hidden_dropout_prob", "attention_probs_dropout_prob")
    settings: dict[str, Any] = dict.fromkeys(dropouts, config.dropout)
    encoder = AutoModel.from_pretrained(
        base, add_pooling_layer=False, dtype=torch.float32, **settings
    )
    tokenizer.add_special_tokens([*TRIGGER_MARKERS])
    words = encoder.resize_token_embeddings(tokenizer.get_vocab_size(), mean_resizing=False).weight
    for marker, meaning in _FIRST_MEANINGS.items():
        ids = tokenizer.encode(meaning, add_special_tokens=False).ids
        words[tokenizer.token_to_id(marker)] = words[ids].mean(dim=0)
    room = encoder.config.max_position_embeddings - first_position(encoder)
    return encoder, SceneTokens(tokenizer, min(room, config.max_tokens or room))


def _freeze(network: SceneNetwork, count: int) -> dict[str, Tensor]:
    """The embeddings and so many layers. Gives their weights, which no checkpoint holds."""
    layers = network.encoder.encoder.layer
    if count >= len(layers):
        raise InputError(
            f"ranker.frozen_layers is {count}, and the encoder has {len(layers)}: one must learn."
        )
    for part in [network.encoder.embeddings, *layers[:count]] if count else []:
        part.requires_grad_(False)
    return {name: one.detach() for name, one in network.named_parameters() if not one.requires_grad}


class RankerObjective:
    def __init__(
        self, name: str, base: Path, config: TrainConfig, own: tuple[Design, _Loss] | None = None
    ) -> None:
        assert isinstance(config, RankerTraining)
        self._name, ((head, self._in_pairs), loss) = name, own or (DESIGNS[name], _LOSSES[name])
        self._build = partial(SceneNetwork.of, head=head)
        if is_exported(base):
            last, self._tokens = load_network(base, self._build, SceneTokens)
            encoder = self._build(last.settings()).encoder
        else:
            last, (encoder, self._tokens) = None, _with_markers(base, config)
        self.model = _NetworkWithLoss(encoder, head, loss, config)
        if last:
            self.model.load_state_dict(last.state_dict())
        self._frozen = _freeze(self.model, config.frozen_layers)

    def batch(self, examples: Sequence[_Example]) -> Batch:
        whole = [*map(_undeleted, examples)]
        spelt = Spelt.of([self._fitted(shown_scene(example)) for example in whole])
        return Batch({"spelt": spelt, "truth": padded([e["shown"] for e in whole])}, len(whole))

    def _fitted(self, scene: Scene) -> Spelling:
        """One long chain must not end a run, so its events are halved until they fit."""
        longest = max(len(event.text) for event in scene.events)
        while (longest := longest // 2) > 0:
            with suppress(InputError):
                return self._tokens.fitted(scene, self.model.markers, self._in_pairs)
            scene = Scene([replace(event, text=event.text[:longest]) for event in scene.events])
        return self._tokens.fitted(scene, self.model.markers, self._in_pairs)

    def rate_scale(self, parameter_name: str) -> float:
        return 1.0

    def scores(
        self, weights: dict[str, Tensor], parts: Iterable[Sequence[_Example]]
    ) -> Iterator[float]:
        """Pairwise accuracy, on the chains that can be read."""
        ranker = self._ranker(weights)
        for part in parts:
            answers = RANKING.answers(ranker, [*map(_undeleted, part)])
            yield from (one["pairwise_accuracy"] for one in answers if not one["refused"])

    def _ranker(self, weights: dict[str, Tensor]) -> ContextRanker:
        return EncoderRanker(self._network(weights), self._tokens, self._in_pairs)

    def _network(self, weights: dict[str, Tensor]) -> SceneNetwork:
        device = next(iter(weights.values())).device
        whole = {name: one.to(device) for name, one in self._frozen.items()} | weights
        return network_around(whole, self._build, self.model.settings())

    def export(self, weights: dict[str, Tensor], folder: Path) -> None:
        save_network(folder, self._frozen | weights, self.model.settings(), self._tokens)
        mark_folder(folder, self._name)


def _undeleted(example: _Example) -> _Example:
    return example | {"shown": undeleted(example)}
