"""HAQAE as an objective: rebuild a whole chain, in its true order, from its discrete latents."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from thenwhat.models import is_exported, mark_folder
from thenwhat.models.haqae.model import Haqae, HaqaeNetwork, Lines, Sizes
from thenwhat.nn.objective import Batch
from thenwhat.nn.pretrained_bert import tagged_bert
from thenwhat.nn.serialization import load_network, network_around, save_network
from thenwhat.nn.tokenizers import WordPieces
from thenwhat.nn.train_config import TrainConfig
from thenwhat.types import Event

_Example = dict[str, Any]

_COMMITMENT, _PARENT_COMMITMENT = 0.25, 0.15  # as in the authors' code
_RATE_SCALE = 30.0  # the run's rate is for fine-tuning, and the authors trained at 5e-4
_WORD_DEVIATION = 0.4  # about GloVe's. BERT's are far smaller, since it normalises them


class HaqaeLoss(HaqaeNetwork):
    def forward(self, lines: Lines) -> Tensor:
        # One look-up, since each makes a gradient as large as the whole vocabulary.
        words = self.words(lines.tokens)
        memory, found, codes, latents = self.encode(words, lines.present)
        # Asking again with the parent's code itself moves that code, and not the encoder.
        again = [
            child(codes[:, at], memory.detach(), lines.present)[0]
            for at, child in enumerate(self.chain[1:])
        ]
        quantising = (
            _distance(codes, found)
            + _COMMITMENT * _distance(found, codes)
            + _PARENT_COMMITMENT * _distance(torch.stack(again, dim=1), codes[:, 1:])
        )
        # The step's loss is a mean over tokens, so a line's own terms count once for each.
        tokens = lines.present.sum(dim=1) - 1
        return (quantising * tokens - self.log_likelihoods(words, lines, latents)).sum()


def _distance(moved: Tensor, fixed: Tensor) -> Tensor:
    """For each line, the mean over latents of the squared distance."""
    return (moved.float() - fixed.detach().float()).square().sum(dim=2).mean(dim=1)


def _main_components(embeddings: Tensor, count: int) -> Tensor:
    centred = embeddings - embeddings.mean(dim=0)
    reduced = centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -count:]
    return reduced * (_WORD_DEVIATION / reduced.std())


def _from_berts_words(base: Path, dropout: float) -> tuple[HaqaeLoss, WordPieces]:
    bert, tokenizer = tagged_bert(base, dropout)
    embeddings = bert.embeddings.word_embeddings.weight.detach()
    sizes = Sizes(len(embeddings), dropout=dropout)._asdict()
    # A base narrower than BERT's own makes the whole model as narrow.
    for key in ("word_width", "width", "latent_width"):
        sizes[key] = min(sizes[key], embeddings.shape[1])
    model = HaqaeLoss(sizes)
    model.words.weight.detach().copy_(_main_components(embeddings, sizes["word_width"]))
    return model, WordPieces(tokenizer, bert.config.max_position_embeddings)


class HaqaeObjective:
    def __init__(self, name: str, base: Path, config: TrainConfig) -> None:
        if is_exported(base):
            self.model, self._pieces = load_network(base, HaqaeLoss, WordPieces)
        else:
            self.model, self._pieces = _from_berts_words(base, config.dropout)
        self._name, self._settings = name, self.model.settings

    def batch(self, examples: Sequence[_Example]) -> Batch:
        chains = ([event["text"] for event in example["events"]] for example in examples)
        sequences = [self._pieces.sequence(self._pieces.fitted(texts)) for texts in chains]
        return Batch({"lines": Lines.of(sequences)}, sum(len(one) - 1 for one in sequences))

    def rate_scale(self, parameter_name: str) -> float:
        return _RATE_SCALE

    def scores(
        self, weights: dict[str, Tensor], parts: Iterable[Sequence[_Example]]
    ) -> Iterator[float]:
        """Whether an event goes back to its place: the first one shown, which is any by chance."""
        inserter = Haqae(network_around(weights, HaqaeNetwork, self._settings), self._pieces)
        for part in parts:
            places, questions = [], []
            for example in part:
                events = [Event(**event) for event in example["events"]]
                if self._pieces.can_read(events):
                    places.append(place := example["shown"][0])
                    questions.append(([*events[:place], *events[place + 1 :]], events[place]))
            for place, scores in zip(places, inserter.place_scores(questions), strict=True):
                yield float(scores.index(max(scores)) == place)

    def export(self, weights: dict[str, Tensor], folder: Path) -> None:
        save_network(folder, weights, self._settings, self._pieces)
        mark_folder(folder, self._name)
