"""The distilled ranker, which needs no torch. Its weights take a byte each, so that it can ship."""

import json
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

from thenwhat.errors import check_format
from thenwhat.models.inputs import as_events
from thenwhat.models.metr.tokenization import SceneTokens
from thenwhat.nn.batching import by_length
from thenwhat.nn.load_errors import damaged, reading_only
from thenwhat.nn.numpy_bert import Floats, SmallEncoder
from thenwhat.nn.quantization import in_floats, rounded
from thenwhat.protocols import Inserter, Orderer, Ordering, Ranking
from thenwhat.types import Event, OrderingInput

# MERGED Answers from one score for each event, whose lead over another is the log-odds of being fir
Scores = NDArray[np.float64]


def reading_order(events: Sequence[Event], ignores_case: bool = False) -> list[int]:
    """Alphabetical, so that the order in which events are given changes no answer."""
    keys = [(one.text.lower() if ignores_case else "", one.text) for one in events]
    return sorted(range(len(events)), key=keys.__getitem__)


def ranking_of(scores: Scores) -> Ranking:
    order = np.argsort(-scores, kind="stable").tolist()
    leads = np.array([scores[first] - scores[second] for first, second in pairwise(order)])
    return Ranking.of(order)._replace(confidences=np.exp(_log_chance(leads)).round(4).tolist())


def _log_chance(leads: Scores) -> Scores:
    return -np.logaddexp(0, -leads)


class ByLeads(Inserter):
    def scores_of(self, scenes: Sequence[OrderingInput]) -> list[Scores]:
        """Of each event, in the order given."""
        raise NotImplementedError

    def place_scores(self, batch: Sequence[tuple[Sequence[Event], Event]]) -> list[list[float]]:
        """A place puts each given event on one side of the new one."""
        found = []
        for scores in self.scores_of([OrderingInput([*events, new]) for events, new in batch]):
            leads = scores[:-1] - scores[-1]
            before, after = _log_chance(leads), _log_chance(-leads)
            found.append([before[:at].sum() + after[at:].sum() for at in range(len(scores))])
        return [[*map(float, places)] for places in found]


_FORMAT = 1
_CONFIG, _WEIGHTS, _TOKENIZER = "config.json", "model.safetensors", "tokenizer.json"
_ENCODER = "encoder."
_TOKENS_PER_BATCH = 1024


class SmallRankNet(Orderer, ByLeads):
    def __init__(
        self, settings: Mapping[str, Any], weights: Mapping[str, Floats], tokens: SceneTokens
    ) -> None:
        own = {name.removeprefix(_ENCODER): one for name, one in weights.items()}
        self._encoder, self._tokens = SmallEncoder(settings, own), tokens
        [self._head] = weights["head.score.weight"]

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        scenes = [OrderingInput(as_events(events, finds_verbs=False)) for events in batch]
        return [ranking_of(scores).ordering() for scores in self.scores_of(scenes)]

    def scores_of(self, scenes: Sequence[OrderingInput]) -> list[Scores]:
        orders = [reading_order(scene.events, ignores_case=True) for scene in scenes]
        lines = {
            at: self._tokens.spell(scene.permuted(order), "sentence", in_pairs=False).lines[0]
            for at, (scene, order) in enumerate(zip(scenes, orders, strict=True))
            if len(order) > 1
        }
        scores = [np.zeros(len(order)) for order in orders]
        for some in by_length(lines, lambda at: len(lines[at].tokens), _TOKENS_PER_BATCH):
            encoded = self._encoder([lines[at].tokens for at in some])
            for at, states in zip(some, encoded, strict=True):
                of_tokens = states @ self._head
                scores[at][orders[at]] = [of_tokens[span].mean() for span in lines[at].spans]
        return scores


def save(
    folder: Path, weights: Mapping[str, Floats], settings: Mapping[str, Any], tokens: SceneTokens
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    save_file(rounded(weights), folder / _WEIGHTS)
    config = {"format": _FORMAT, "room": tokens.room, "network": settings}
    (folder / _CONFIG).write_text(json.dumps(config, indent=2, sort_keys=True) + "\n")
    tokens.tokenizer.save(str(folder / _TOKENIZER), pretty=False)


def load(folder: Path, _beams: int = 0) -> SmallRankNet:
    with reading_only(folder):
        path, stored = folder / _CONFIG, load_file(folder / _WEIGHTS)
        config = check_format(json.loads(path.read_bytes()), _FORMAT, path)
        if not all(np.isfinite(one).all() for one in stored.values() if one.dtype != np.int8):
            raise damaged(folder, "some weights are not numbers")
        tokens = SceneTokens(Tokenizer.from_file(str(folder / _TOKENIZER)), int(config["room"]))
        if tokens.tokenizer.get_vocab_size() > config["network"]["vocab_size"]:
            raise damaged(folder, "its tokenizer is another model's")
        return SmallRankNet(config["network"], in_floats(stored), tokens)
