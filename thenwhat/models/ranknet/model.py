"""The full-size ranker, which averages its scores over the events in both directions."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from thenwhat.models.inputs import ContextOrderer
from thenwhat.models.metr.model import (
    TOKENS_PER_BATCH,
    EncodedBatch,
    RankerNetwork,
    load_ranker_network,
)
from thenwhat.models.metr.tokenization import Encoding, MetrTokenizer
from thenwhat.models.pairwise import (
    LogOdds,
    PairwiseRanker,
    canonical_order,
    from_scores,
    ranking_of,
)
from thenwhat.nn.batching import by_length
from thenwhat.protocols import Ranking
from thenwhat.types import OrderingInput

_Key = tuple[tuple[int, ...], tuple[range, ...]]  # a sequence's tokens and spans


class RankNet(ContextOrderer, PairwiseRanker):
    def __init__(
        self, network: RankerNetwork, tokenizer: MetrTokenizer, both_directions: bool = True
    ) -> None:
        self._network, self._directions = network, (1, -1) if both_directions else (1,)
        self._encode = partial(tokenizer.encode, markers=network.markers, pair_input=False)

    def rank_in_context(self, inputs: Sequence[OrderingInput]) -> list[Ranking]:
        return [
            ranking_of(log_odds)._replace(unread=truncated)
            for log_odds, truncated in self._score(inputs)
        ]

    def log_odds(self, inputs: Sequence[OrderingInput]) -> list[LogOdds]:
        return [log_odds for log_odds, _ in self._score(inputs)]

    @torch.inference_mode()
    def _score(self, inputs: Sequence[OrderingInput]) -> list[tuple[LogOdds, int]]:
        """Each input's log-odds, and how many tokens of its context were truncated."""
        # Two shuffles of one chain have the same encoding, which is run once.
        encodings: dict[_Key, Encoding] = {}
        users: dict[_Key, list[tuple[int, list[int]]]] = defaultdict(list)
        scores, truncated = [np.zeros(len(item.events)) for item in inputs], [0] * len(inputs)
        for i, item in enumerate(inputs):
            for direction in self._directions if len(item.events) > 1 else ():
                order = canonical_order(item.events)[::direction]
                encoding = self._encode(item.permuted(order))
                [sequence], truncated[i] = encoding
                key = tuple(sequence.tokens), tuple(sequence.spans)
                encodings[key] = encoding
                users[key].append((i, order))
        for keys in by_length(encodings, lambda key: len(key[0]), TOKENS_PER_BATCH):
            batch = EncodedBatch.of([encodings[key] for key in keys])
            outputs = self._network.outputs(batch.to(self._network.encoder.device))
            for key, output in zip(keys, outputs.float().cpu().numpy(), strict=True):
                for i, order in users[key]:
                    scores[i][order] += output[: len(order)] / len(self._directions)
        return list(zip(map(from_scores, scores), truncated, strict=True))


def load(folder: Path, both_directions: bool = True) -> RankNet:
    return RankNet(*load_ranker_network(folder, "score"), both_directions)
