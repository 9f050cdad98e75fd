"""The distilled ranker, which runs without torch and is stored as int8."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from thenwhat.models.metr.tokenization import MetrTokenizer
from thenwhat.models.pairwise import (
    LogOdds,
    PairwiseRanker,
    canonical_order,
    from_scores,
)
from thenwhat.nn.batching import by_length
from thenwhat.nn.load_errors import parsing_files
from thenwhat.nn.numpy_bert import Floats, NumpyBert
from thenwhat.nn.serialization import load_config, load_int8_weights
from thenwhat.types import OrderingInput

HEAD_WEIGHT = "head.score.weight"
_TOKENS_PER_BATCH = 1024


class SmallRankNet(PairwiseRanker):
    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, Floats], tokenizer: MetrTokenizer
    ) -> None:
        encoder_weights = {name.removeprefix("encoder."): w for name, w in weights.items()}
        self._encoder, self._tokenizer = NumpyBert(config, encoder_weights), tokenizer
        [self._head] = weights[HEAD_WEIGHT]

    def log_odds(self, inputs: Sequence[OrderingInput]) -> list[LogOdds]:
        orders = [canonical_order(item.events, ignore_case=True) for item in inputs]
        sequences = {
            i: self._tokenizer.encode(item.permuted(order), "sentence", False).sequences[0]
            for i, (item, order) in enumerate(zip(inputs, orders, strict=True))
            if len(order) > 1
        }
        scores = [np.zeros(len(order)) for order in orders]
        for indices in by_length(sequences, lambda i: len(sequences[i].tokens), _TOKENS_PER_BATCH):
            encoded = self._encoder([sequences[i].tokens for i in indices])
            for i, states in zip(indices, encoded, strict=True):
                token_scores = states @ self._head
                scores[i][orders[i]] = [token_scores[span].mean() for span in sequences[i].spans]
        return [from_scores(event_scores) for event_scores in scores]


def load(folder: Path) -> SmallRankNet:
    config, tokenizer = load_config(folder, MetrTokenizer)
    with parsing_files(folder):
        return SmallRankNet(config, load_int8_weights(folder), tokenizer)
