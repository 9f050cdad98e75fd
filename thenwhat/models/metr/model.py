"""MEtR and its baselines in use: one pass of the encoder ranks all the events of a scene."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch

from thenwhat.models.inputs import SceneOrderer
from thenwhat.models.metr.network import (
    BoxRelations,
    Head,
    OrderSequencer,
    PlaceClassifier,
    SceneNetwork,
    Spelt,
)
from thenwhat.models.metr.tokenization import SceneTokens, Spelling
from thenwhat.nn.batching import by_length
from thenwhat.nn.serialization import load_network
from thenwhat.protocols import Ranking
from thenwhat.types import OrderingInput

_TOKENS_PER_BATCH = 2048


class Design(NamedTuple):
    head: type[Head] = OrderSequencer
    in_pairs: bool = False  # each event is read with the background, and without the others


DESIGNS = {
    "metr-sol": Design(),
    "metr-oce": Design(),
    "metr-sol-oce": Design(),
    "metr-pair-sol": Design(in_pairs=True),
    "metr-pair-oce": Design(in_pairs=True),
    "listwise": Design(),
    "mcm": Design(PlaceClassifier, in_pairs=True),
    "bere": Design(BoxRelations),
}


class EncoderRanker(SceneOrderer):
    def __init__(self, network: SceneNetwork, tokens: SceneTokens, in_pairs: bool) -> None:
        self._network = network
        self._spell = partial(tokens.spell, markers=network.markers, in_pairs=in_pairs)

    def rank_in_context(self, scenes: Sequence[OrderingInput]) -> list[Ranking]:
        found = {at: Ranking.of([*range(len(scene.events))]) for at, scene in enumerate(scenes)}
        spelt = {at: self._spell(scene) for at, scene in enumerate(scenes) if len(scene.events) > 1}
        lengths = {at: sum(len(line.tokens) for line in one.lines) for at, one in spelt.items()}
        for some in by_length(spelt, lengths.__getitem__, _TOKENS_PER_BATCH):
            found.update(zip(some, self._rankings([spelt[at] for at in some]), strict=True))
        return [*found.values()]

    @torch.inference_mode()
    def _rankings(self, spellings: Sequence[Spelling]) -> list[Ranking]:
        spelt = Spelt.of(spellings).to(self._network.encoder.device)
        outputs, counts = self._network.outputs(spelt), spelt.present.sum(dim=1).tolist()
        return [
            self._network.head.ranking(own, count)._replace(unread=spelling.unread)
            for own, count, spelling in zip(outputs, counts, spellings, strict=True)
        ]


def load(folder: Path, name: str) -> EncoderRanker:
    head, in_pairs = DESIGNS[name]
    network, tokens = load_network(folder, partial(SceneNetwork.of, head=head), SceneTokens)
    return EncoderRanker(network, tokens, in_pairs)
