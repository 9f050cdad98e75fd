"""The distilled ranker, which needs no torch. Its weights take a byte each, so that it can ship."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

from thenwhat.batching import by_length
from thenwhat.event import Event
from thenwhat.formats import check_format
from thenwhat.models.damage import damaged, reading_only
from thenwhat.models.leads import ByLeads, Scores, ranking_of, reading_order
from thenwhat.models.protocols import Orderer, Ordering
from thenwhat.models.scene_tokens import SceneTokens
from thenwhat.models.small_encoder import Floats, SmallEncoder
from thenwhat.models.typed_events import as_events
from thenwhat.rounding import in_floats, rounded
from thenwhat.scene import Scene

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
        scenes = [Scene(as_events(events, finds_verbs=False)) for events in batch]
        return [ranking_of(scores).ordering() for scores in self.scores_of(scenes)]

    def scores_of(self, scenes: Sequence[Scene]) -> list[Scores]:
        orders = [reading_order(scene.events, ignores_case=True) for scene in scenes]
        lines = {
            at: self._tokens.spell(scene.shown_as(order), "sentence", in_pairs=False).lines[0]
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
