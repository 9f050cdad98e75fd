"""Run the small orderer in NumPy, from the int8 weights that let it ship."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from thenwhat.models.pairwise import LogOdds, PairwiseRanker
from thenwhat.nn.batching import by_length
from thenwhat.nn.load_errors import parsing_files
from thenwhat.nn.numpy_bert import Floats, NumpyBert, normalize
from thenwhat.nn.serialization import load_config, load_int8_weights
from thenwhat.nn.tokenizers import check_event_count, check_length, plain_tokenizer
from thenwhat.types import Event, OrderingInput

WORD_EMBEDDINGS = "encoder.embeddings.word_embeddings.weight"
# The log-odds are linear in these, so that scaling them sets a temperature.
OUTPUT_WEIGHTS = ("head.earlier.weight", "head.earlier.bias", "head.score.weight")
VECTOR_SCALE, PRODUCT_SCALE = 0.4, 0.125  # keep the log-odds small when training starts
_TOKENS_PER_BATCH = 1024
# A place's score sums noisy margins, and such a sum peaks at an end too often. With this, about as
# many answers as true places are in the middle, on ROCStories outside CaTeRS.
_END_PENALTY = 0.15

Tokens = tuple[int, ...]


class EventTokenizer:
    """Encodes one event, as `[CLS] she ate it [SEP]`."""

    def __init__(self, backend: Tokenizer, max_length: int) -> None:
        self.backend, self.max_length = plain_tokenizer(backend), max_length
        vocabulary = backend.get_vocab()
        self._cls_id, self._sep_id = vocabulary["[CLS]"], vocabulary["[SEP]"]

    def encode(self, text: str) -> Tokens:
        ids = self.backend.encode(text.rstrip(". "), add_special_tokens=False).ids
        return self._cls_id, *ids, self._sep_id


class PairNet(PairwiseRanker):
    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, Floats], tokenizer: EventTokenizer
    ) -> None:
        encoder_weights = {name.removeprefix("encoder."): w for name, w in weights.items()}
        self._encoder = NumpyBert(config, encoder_weights)
        self._weights, self._tokenizer = weights, tokenizer

    def log_odds(self, inputs: Sequence[OrderingInput]) -> list[LogOdds]:
        encoded = [self._encode(item.events) for item in inputs]
        # Sorted, so that not even rounding depends on the order given. Shuffles are run once.
        event_sets = {tuple(sorted(events)) for events in encoded if events}
        vectors: dict[tuple[Tokens, ...], Floats] = {}
        for batch in by_length(sorted(event_sets), _token_count, _TOKENS_PER_BATCH):
            vectors.update(zip(batch, self._event_vectors(batch), strict=True))
        results = []
        for events in encoded:
            event_set = tuple(sorted(events))
            rows = [event_set.index(tokens) for tokens in events]
            results.append(self._compare(vectors[event_set][rows]) if events else np.zeros((0, 0)))
        return results

    def place_scores(self, batch: Sequence[tuple[Sequence[Event], Event]]) -> list[list[float]]:
        results = super().place_scores(batch)
        for scores in results:
            scores[0] -= _END_PENALTY
            scores[-1] -= _END_PENALTY
        return results

    def _encode(self, events: Sequence[Event]) -> list[Tokens]:
        check_event_count(len(events))
        encoded = [self._tokenizer.encode(event.text) for event in events]
        check_length(_token_count(encoded), self._tokenizer.max_length)
        return encoded

    def _event_vectors(self, event_sets: Sequence[Sequence[Tokens]]) -> list[Floats]:
        events = [tokens for event_set in event_sets for tokens in event_set]
        words = self._weights[WORD_EMBEDDINGS][np.concatenate(events)]
        states = np.concatenate(self._encoder(events, list(map(_token_count, event_sets))))
        features = self._dense("features", np.hstack([normalize(states), normalize(words)]))
        pooled = np.maximum.reduceat(features, np.cumsum([0, *map(len, events[:-1])]))
        return np.split(
            normalize(pooled) * VECTOR_SCALE, np.cumsum(list(map(len, event_sets)))[:-1]
        )

    def _compare(self, vectors: Floats) -> LogOdds:
        events = vectors.astype(np.float64)
        products = self._dense("earlier", events) @ self._dense("later", events).T
        scores = products * PRODUCT_SCALE + events @ self._weights["head.score.weight"].T
        return scores - scores.T

    def _dense(self, name: str, inputs: Any) -> Any:
        return inputs @ self._weights[f"head.{name}.weight"].T + self._weights[f"head.{name}.bias"]


def _token_count(events: Sequence[Tokens]) -> int:
    return sum(map(len, events))


def load(folder: Path) -> PairNet:
    config, tokenizer = load_config(folder, EventTokenizer)
    with parsing_files(folder):
        return PairNet(config, load_int8_weights(folder), tokenizer)
