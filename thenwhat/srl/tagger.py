"""The bundled SRL tagger: words in, frames out."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from transformers import BertConfig, BertModel

from thenwhat.formats import check_format
from thenwhat.srl.frames import Frame, WordKind, Words, spans_from_tags
from thenwhat.srl.network import MAX_PIECES_PER_WORD, TaggerNetwork, to_pieces
from thenwhat.srl.repair import with_particle_and_negation
from thenwhat.srl.viterbi import best_tags
from thenwhat.srl.weights import load_int8

FORMAT = 1
_WORDS_PER_BATCH = 1024


class _Window(NamedTuple):
    sentence: int
    offset: int
    words: Words


class Tagger:
    def __init__(self, folder: Path) -> None:
        path = folder / "tagger.json"
        settings = check_format(json.loads(path.read_text()), FORMAT, path)
        config = BertConfig.from_dict(settings["encoder"])
        self._tags = settings["tags"]
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._max_words = (config.max_position_embeddings - 2) // MAX_PIECES_PER_WORD
        encoder = BertModel(config, add_pooling_layer=False)
        self._network = TaggerNetwork(encoder, len(self._tags), **settings["head"]).eval()
        self._network.load_state_dict(load_int8(folder / "weights.safetensors"))

    def frames(
        self, sentences: Sequence[Words], verbs: Sequence[Sequence[int]] | None = None
    ) -> list[list[Frame]]:
        """Each sentence's frames: of the `verbs` given, or else of those that the tagger finds."""
        windows = [
            window for number, words in enumerate(sentences) for window in self._cut(number, words)
        ]
        found: list[list[Frame]] = [[] for _ in sentences]
        for batch in _by_length(windows):
            for window, frame in self._label(batch, verbs):
                found[window.sentence].append(frame.shifted(window.offset))
        return [sorted(frames, key=lambda frame: frame.verb) for frames in found]

    def _cut(self, sentence: int, words: Words) -> Iterator[_Window]:
        """A sentence too long for the encoder is read in parts, cut at punctuation if possible."""
        start = 0
        while start < len(words):
            end = start + self._max_words
            if end < len(words):
                late = range(start + self._max_words // 2, end)
                end = max((at + 1 for at in late if words[at] in {",", ";", ":"}), default=end)
            yield _Window(sentence, start, words[start:end])
            start = end

    @torch.inference_mode()
    def _label(
        self, batch: list[_Window], given: Sequence[Sequence[int]] | None
    ) -> list[tuple[_Window, Frame]]:
        pieces = to_pieces(self._tokenizer, [window.words for window in batch])
        states = self._network.encode(pieces)
        kinds = self._network.kind_logits(states).argmax(dim=-1).tolist()
        pairs = [
            (row, at)
            for row, (sentence, offset, words) in enumerate(batch)
            for at in range(len(words))
            if (
                kinds[row][at] == WordKind.VERB if given is None else offset + at in given[sentence]
            )
        ]
        if not pairs:
            return []
        rows, verbs = torch.tensor(pairs).T
        scores = self._network.roles(states, pieces.lengths, rows, verbs).numpy(force=True)
        tags = best_tags(scores, pieces.lengths[rows].tolist(), verbs.tolist(), self._tags)
        labelled = []
        for (row, verb), row_tags in zip(pairs, tags, strict=True):
            frame, window = Frame(verb, spans_from_tags(row_tags)), batch[row]
            labelled.append((window, with_particle_and_negation(frame, window.words, kinds[row])))
        return labelled


def _by_length(windows: list[_Window]) -> Iterator[list[_Window]]:
    batch: list[_Window] = []
    for window in sorted(windows, key=lambda window: len(window.words)):
        if (len(batch) + 1) * len(window.words) > _WORDS_PER_BATCH:
            yield batch
            batch = []
        batch.append(window)
    if batch:
        yield batch
