"""MEtR and its baselines as objectives: rank a shuffled chain, none deleted, in its context."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, cross_entropy, logsigmoid
from transformers import AutoModel, AutoTokenizer

from thenwhat.benchmarks.tasks import RANKING
from thenwhat.errors import InputError
from thenwhat.examples import shown_input, undeleted
from thenwhat.models import is_exported, mark_folder
from thenwhat.models.metr.config import RankerTraining
from thenwhat.models.metr.model import DESIGNS, Design, EncoderRanker
from thenwhat.models.metr.network import Head, SceneNetwork, Spelt
from thenwhat.models.metr.tokenization import TRIGGER_MARKERS, SceneTokens, Spelling
from thenwhat.nn.objective import Batch
from thenwhat.nn.packed import first_position
from thenwhat.nn.serialization import load_network, network_around, save_network
from thenwhat.nn.tensors import padded
from thenwhat.nn.train_config import TrainConfig
from thenwhat.protocols import ContextRanker
from thenwhat.types import OrderingInput

# MERGED The rankers' losses, each summed over scenes.
# MERGED
# MERGED `places` has each event's true place, from 0, in the order of the input, and then padding.
# In place of minus infinity, whose gradient is not a number.
_NEVER = -1e9
_MOST_LOG_CHANCE = -1e-6
_LEAST_SPREAD = 1e-3  # or a scene of tied scores has a gradient that drowns its batch


def sequence_order_loss(scores: Tensor, places: Tensor, present: Tensor) -> Tensor:
    """SOL. With two events the cosine is 1 or -1, so it teaches nothing."""
    chances = scores.masked_fill(~present, _NEVER).softmax(dim=1)
    predicted, true = (one.diff(dim=1) * present[:, 1:] for one in (-chances, places.float()))
    cosines = cosine_similarity(predicted, true, dim=1, eps=_LEAST_SPREAD)
    # Rounding would leave a pair some gradient, and a large one where its scores are close.
    return (1 - torch.where(present.sum(dim=1) > 2, cosines, cosines.detach())).sum()


def order_cross_entropy(scores: Tensor, places: Tensor, present: Tensor) -> Tensor:
    """OCE, with the target 1 - place / n."""
    logs = scores.masked_fill(~present, _NEVER).log_softmax(dim=1)
    itself = torch.eye(scores.shape[1], dtype=torch.bool, device=scores.device)
    logs_of_the_rest = logs[:, None].masked_fill(itself, _NEVER).logsumexp(dim=2)
    targets = 1 - places / present.sum(dim=1, keepdim=True)
    return -(targets * logs + (1 - targets) * logs_of_the_rest)[present].sum()


def summed_order_losses(scores: Tensor, places: Tensor, present: Tensor) -> Tensor:
    both = sequence_order_loss, order_cross_entropy
    return torch.stack([loss(scores, places, present) for loss in both]).sum()


def listwise_loss(scores: Tensor, places: Tensor, present: Tensor) -> Tensor:
    """Plackett-Luce: each event in turn is drawn from those that are left."""
    is_left = (places[:, None] >= places[:, :, None]) & present[:, None]
    return (scores[:, None].masked_fill(~is_left, _NEVER).logsumexp(dim=2) - scores)[present].sum()


def pair_loss(scores: Tensor, before: Tensor, present: Tensor) -> Tensor:
    """RankNet, as a mean over a scene's pairs. `before[i, j]` is the chance that i is first."""
    is_pair = (present[:, :, None] & present[:, None]).triu(1)
    losses = -before * logsigmoid(scores[:, :, None] - scores[:, None])
    return (((losses + losses.mT) * is_pair).sum(dim=(1, 2)) / is_pair.sum(dim=(1, 2))).sum()


def place_loss(logits: Tensor, places: Tensor, present: Tensor) -> Tensor:
    """MCM: each event's place, among as many as its scene has."""
    possible = logits[..., : present.shape[1]].masked_fill(~present[:, None], _NEVER)
    return cross_entropy(possible[present], places[present], reduction="sum")


def box_loss(log_before: Tensor, places: Tensor, present: Tensor) -> Tensor:
    """BERE: the earlier box holds the later, and not the other way. A mean over a scene's pairs."""
    is_before = (places[:, :, None] < places[:, None]) & present[:, :, None] & present[:, None]
    log_not_after = (-log_before.mT.clamp(max=_MOST_LOG_CHANCE).expm1()).log()
    losses = -(log_before + log_not_after) * is_before
    return (losses.sum(dim=(1, 2)) / is_before.sum(dim=(1, 2)).clamp(min=1)).sum()


_Example = dict[str, Any]
_Loss = Callable[[Tensor, Tensor, Tensor], Tensor]

_LOSSES: dict[str, _Loss] = {
    "metr-sol": sequence_order_loss,
    "metr-oce": order_cross_entropy,
    "metr-sol-oce": summed_order_losses,
    "metr-pair-sol": sequence_order_loss,
    "metr-pair-oce": order_cross_entropy,
    "listwise": listwise_loss,
    "mcm": place_loss,
    "bere": box_loss,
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
        spelt = Spelt.of([self._fitted(shown_input(example)) for example in whole])
        return Batch({"spelt": spelt, "truth": padded([e["shown"] for e in whole])}, len(whole))

    def _fitted(self, scene: OrderingInput) -> Spelling:
        """One long chain must not end a run, so its events are halved until they fit."""
        longest = max(len(event.text) for event in scene.events)
        while (longest := longest // 2) > 0:
            with suppress(InputError):
                return self._tokens.fitted(scene, self.model.markers, self._in_pairs)
            scene = OrderingInput(
                [replace(event, text=event.text[:longest]) for event in scene.events]
            )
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
