"""The context model for inference, and its folder of files."""

import json
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import cast

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from thenwhat.errors import InputError, check_format
from thenwhat.nn.batching import by_length
from thenwhat.nn.load_errors import parsing_files
from thenwhat.nn.serialization import WEIGHTS_FILE
from thenwhat.srl import load_labeller
from thenwhat.srl.frames import Words
from thenwhat.srl.tagger.model import Tagger
from thenwhat.text import Offsets, words_of
from thenwhat.timelines.context.network import PairNetwork, Position
from thenwhat.types import Event

BUNDLED = Path(__file__).parent / "bundled"

_FORMAT = 1
_CONFIG_FILE = "config.json"
_FINGERPRINT = "encoder_fingerprint"
_FINGERPRINT_WORDS = ("She", "had", "left", "before", "the", "storm", ".")
_MIN_FINGERPRINT_SIMILARITY = 0.99
_WORDS_PER_BATCH = 4096
_PAIRS_PER_BATCH = 4096


class ContextModel:
    """Gives the probability that one event starts before another, from their sentences."""

    def __init__(self, network: PairNetwork, tagger: Tagger) -> None:
        self._network, self._tagger = network.eval(), tagger

    def probabilities(
        self,
        text: str,
        sentences: Sequence[Offsets],
        events: Sequence[Event],
        pairs: Sequence[tuple[int, int]],
    ) -> list[float]:
        """For each pair of indices into `events`, the probability that the first starts first.

        A pair and its reverse sum to 1, and a half means simultaneous or unknown. The model learnt
        mostly from events in the same sentence or in adjacent ones.
        """
        words, positions = locate(text, sentences, [event.start for event in events])
        return self.probabilities_at(words, [(positions[a], positions[b]) for a, b in pairs])

    @torch.inference_mode()
    def probabilities_at(
        self, sentences: Sequence[Words], pairs: Sequence[tuple[Position, Position]]
    ) -> list[float]:
        """The same as `probabilities`, for sentences that are already split into words."""
        if not pairs:
            return []
        embeddings = self._embed(
            sentences, sorted({position for pair in pairs for position in pair})
        )
        rows = {position: row for row, position in enumerate(embeddings)}
        embedded, positions = torch.stack(list(embeddings.values())), torch.tensor(list(rows))
        in_text_order = torch.tensor([(rows[min(pair)], rows[max(pair)]) for pair in pairs])
        batches = in_text_order.split(_PAIRS_PER_BATCH)
        logits = torch.cat([self._network(embedded, positions, batch) for batch in batches])
        signs = torch.tensor([(first < second) - (second < first) for first, second in pairs])
        return (logits * signs).sigmoid().tolist()

    def _embed(
        self, sentences: Sequence[Words], positions: Sequence[Position]
    ) -> dict[Position, Tensor]:
        """Embed the events at these sorted positions, encoding only the sentences that have one."""
        by_sentence = {i: list(group) for i, group in groupby(positions, lambda p: p.sentence)}
        embeddings: dict[Position, Tensor] = {}
        for batch in by_length(by_sentence, lambda i: len(sentences[i]), _WORDS_PER_BATCH):
            states = self._tagger.word_states([sentences[i] for i in batch])
            in_batch = {p: (row, p.word) for row, i in enumerate(batch) for p in by_sentence[i]}
            embedded = self._network.embed(
                torch.cat(states),
                torch.tensor([len(sentence) for sentence in states]),
                torch.tensor(list(in_batch.values())),
            )
            embeddings.update(zip(in_batch, embedded, strict=True))
        return embeddings


def locate(
    text: str, sentences: Sequence[Offsets], offsets: Sequence[int]
) -> tuple[list[Words], list[Position]]:
    """Split the sentences into words, and find the word at each character offset."""
    split = [words_of(text, sentence) for sentence in sentences]
    starts = [start for spans, _ in split for start, _ in spans]
    positions = [Position(i, j) for i, (spans, _) in enumerate(split) for j in range(len(spans))]
    located = [positions[max(0, bisect_right(starts, offset) - 1)] for offset in offsets]
    return [words for _, words in split], located


def save_context_model(weights: Mapping[str, Tensor], tagger: Tagger, folder: Path) -> None:
    """Write a `PairNetwork`'s weights, with a fingerprint of the encoder that they fit."""
    folder.mkdir(parents=True, exist_ok=True)
    width, state_size = weights["word.weight"].shape
    config = {"format": _FORMAT, "network": {"state_size": state_size, "width": width}}
    (folder / _CONFIG_FILE).write_text(json.dumps(config, indent=2) + "\n")
    tensors = {**weights, _FINGERPRINT: _fingerprint(tagger)}
    save_file(
        {name: tensor.half().cpu() for name, tensor in tensors.items()}, folder / WEIGHTS_FILE
    )


@cache
def load_context_model(folder: Path = BUNDLED) -> ContextModel:
    """Load a model. It runs on the bundled tagger, whichever labeller found the events."""
    with parsing_files(folder), torch.device("cpu"):
        path = folder / _CONFIG_FILE
        config = check_format(json.loads(path.read_bytes()), _FORMAT, path)
        weights = load_file(folder / WEIGHTS_FILE)
        expected = weights.pop(_FINGERPRINT).float()
        network = PairNetwork(**config["network"])
        network.load_state_dict(weights)
    tagger = cast(Tagger, load_labeller("tagger"))
    actual = _fingerprint(tagger)
    if (
        actual.shape != expected.shape
        or torch.cosine_similarity(actual, expected, dim=0) < _MIN_FINGERPRINT_SIMILARITY
    ):
        raise InputError(
            f"The context model in {folder} was trained on another tagger's encoder: "
            "train it again with `python -m training.context`."
        )
    return ContextModel(network, tagger)


def _fingerprint(tagger: Tagger) -> Tensor:
    """The states of a fixed sentence. Unlike a digest, they outlast a change to the role head."""
    return tagger.word_states([_FINGERPRINT_WORDS])[0].flatten()
