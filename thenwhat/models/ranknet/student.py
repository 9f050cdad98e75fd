"""The distilled ranker, which runs without torch and is stored as int8, so that it can ship."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from thenwhat.models.inputs import as_events
from thenwhat.models.metr.tokenization import MetrTokenizer
from thenwhat.models.ranknet.scores import ScoreBasedRanker, Scores, canonical_order, ranking_of
from thenwhat.nn.batching import by_length
from thenwhat.nn.load_errors import damaged, parsing_files
from thenwhat.nn.numpy_bert import Floats, NumpyBert
from thenwhat.nn.quantization import dequantize, quantize_int8
from thenwhat.nn.serialization import WEIGHTS_FILE, load_config, save_config
from thenwhat.protocols import Orderer, Ordering
from thenwhat.types import Event, OrderingInput

HEAD_WEIGHT = "head.score.weight"
_TOKENS_PER_BATCH = 1024


class SmallRankNet(Orderer, ScoreBasedRanker):
    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, Floats], tokenizer: MetrTokenizer
    ) -> None:
        encoder_weights = {name.removeprefix("encoder."): w for name, w in weights.items()}
        self._encoder, self._tokenizer = NumpyBert(config, encoder_weights), tokenizer
        [self._head] = weights[HEAD_WEIGHT]

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        inputs = [OrderingInput(as_events(events, find_verbs=False)) for events in batch]
        return [ranking_of(scores).ordering() for scores in self.event_scores(inputs)]

    def event_scores(self, inputs: Sequence[OrderingInput]) -> list[Scores]:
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
        return scores


def save(
    folder: Path, weights: Mapping[str, Floats], config: Mapping[str, Any], tokenizer: MetrTokenizer
) -> None:
    save_config(folder, config, tokenizer, pretty=False)
    save_file(quantize_int8(weights), folder / WEIGHTS_FILE)


def load(folder: Path) -> SmallRankNet:
    config, tokenizer = load_config(folder, MetrTokenizer)
    with parsing_files(folder):
        quantized = load_file(folder / WEIGHTS_FILE)
        if not all(np.isfinite(w).all() for w in quantized.values() if w.dtype != np.int8):
            raise damaged(folder, "some weights are not numbers")
        return SmallRankNet(config, dequantize(quantized), tokenizer)
