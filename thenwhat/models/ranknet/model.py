"""Our ranker: MEtR's network, whose scores are log-odds, read once forwards and once backwards."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from thenwhat.models.inputs import SceneOrderer
from thenwhat.models.metr.network import OrderSequencer, SceneNetwork, Spelt
from thenwhat.models.metr.tokenization import SceneTokens, Spelling
from thenwhat.models.ranknet.student import ByLeads, Scores, ranking_of, reading_order
from thenwhat.nn.batching import by_length
from thenwhat.nn.serialization import load_network
from thenwhat.protocols import Ranking
from thenwhat.types import OrderingInput

_Key = tuple[tuple[int, ...], tuple[range, ...]]
_TOKENS_PER_BATCH = 2048


class RankNet(SceneOrderer, ByLeads):
    def __init__(self, network: SceneNetwork, tokens: SceneTokens, readings: int = 2) -> None:
        self._network, self._directions = network, (1, -1)[:readings]
        self._spell = partial(tokens.spell, markers=network.markers, in_pairs=False)

    def rank_in_context(self, scenes: Sequence[OrderingInput]) -> list[Ranking]:
        return [ranking_of(scores)._replace(unread=unread) for scores, unread in self._read(scenes)]

    def scores_of(self, scenes: Sequence[OrderingInput]) -> list[Scores]:
        return [scores for scores, _ in self._read(scenes)]

    @torch.inference_mode()
    def _read(self, scenes: Sequence[OrderingInput]) -> list[tuple[Scores, int]]:
        # Two shuffles of one chain are spelt alike, and so are read once.
        spellings: dict[_Key, Spelling] = {}
        readers: dict[_Key, list[tuple[int, list[int]]]] = defaultdict(list)
        scores, unread = [np.zeros(len(scene.events)) for scene in scenes], [0] * len(scenes)
        for at, scene in enumerate(scenes):
            for direction in self._directions if len(scene.events) > 1 else ():
                order = reading_order(scene.events)[::direction]
                [line], unread[at] = spelling = self._spell(scene.permuted(order))
                spellings[key := ((*line.tokens,), (*line.spans,))] = spelling
                readers[key].append((at, order))
        for keys in by_length(spellings, lambda key: len(key[0]), _TOKENS_PER_BATCH):
            spelt = Spelt.of([spellings[key] for key in keys]).to(self._network.encoder.device)
            for key, own in zip(
                keys, self._network.outputs(spelt).float().cpu().numpy(), strict=True
            ):
                for at, order in readers[key]:
                    scores[at][order] += own[: len(order)] / len(self._directions)
        return [*zip(scores, unread, strict=True)]


def load(folder: Path, _beams: int = 0, readings: int = 2) -> RankNet:
    build = partial(SceneNetwork.of, head=OrderSequencer)
    return RankNet(*load_network(folder, build, SceneTokens), readings)
