"""The bundled SRL tagger: words in, frames out."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from thenwhat.srl.batching import by_length
from thenwhat.srl.encoder import Encoder, linear_maker
from thenwhat.srl.frames import Frame, Labelled, WordKind, Words, spans_from_tags
from thenwhat.srl.head import Head
from thenwhat.srl.pieces import MAX_PIECES_PER_WORD, Pieces, Splitter
from thenwhat.srl.repair import with_particle_and_negation, without_doubtful
from thenwhat.srl.viterbi import best_paths
from thenwhat.srl.weights import load_tagger
from thenwhat.tensors import padded

# A processor is fastest with what fits its cache, and a GPU with as much as it can get.
_PIECES_PER_BATCH = {"cpu": 1024, "cuda": 16384}


class _Window(NamedTuple):
    sentence: int
    offset: int
    pieces: Pieces


class Tagger:
    def __init__(self, folder: Path, device: str | None = None) -> None:
        """By default it takes the GPU, if there is one."""
        self._device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        files = load_tagger(folder, self._device)
        config, self._tags = files.settings["encoder"], files.settings["tags"]
        self._splitter = Splitter(files.tokenizer)
        self._encoder = Encoder(config, files.encoder, linear_maker(files.input_ranges))
        self._max_words = (self._encoder.max_pieces - 2) // MAX_PIECES_PER_WORD
        self._head = Head(config["hidden_size"], len(self._tags), **files.settings["head"])
        self._head.load_state_dict(files.head)
        self._head.to(self._device).eval()

    def frames(
        self, sentences: Sequence[Words], verbs: Sequence[Sequence[int]] | None = None
    ) -> list[list[Frame]]:
        """Each sentence's frames: of the `verbs` given, or else of those that the tagger finds."""
        return [
            [with_particle_and_negation(frame, one.words, one.kinds) for frame in one.frames]
            for one in self._label(sentences, verbs)
        ]

    def verbs(self, sentences: Sequence[Words]) -> list[list[int]]:
        """Where each sentence has verbs that are not auxiliaries."""
        labelled = self._label(sentences, verbs=[()] * len(sentences))
        return [_verbs_among(one.kinds) for one in labelled]

    @torch.inference_mode()
    def _label(
        self, sentences: Sequence[Words], verbs: Sequence[Sequence[int]] | None = None
    ) -> list[Labelled]:
        labelled = [Labelled(words, [0] * len(words), []) for words in sentences]
        windows = [one for at, words in enumerate(sentences) for one in self._cut(at, words)]
        room = _PIECES_PER_BATCH[self._device]
        for batch in by_length(windows, lambda window: len(window.pieces.ids), room):
            states = self._word_states(batch)
            pairs = []
            for row, kinds in enumerate(self._head.kind_logits(states).argmax(dim=-1).tolist()):
                sentence, offset, pieces = batch[row]
                length = len(pieces.word_starts)
                labelled[sentence].kinds[offset : offset + length] = kinds[:length]
                wanted = [at - offset for at in verbs[sentence]] if verbs else _verbs_among(kinds)
                pairs += [(row, at) for at in wanted if 0 <= at < length]
            for (row, _), frame in zip(pairs, self._decode(batch, states, pairs), strict=True):
                labelled[batch[row].sentence].frames.append(frame.shifted(batch[row].offset))
        for one in labelled:
            one.frames.sort(key=lambda frame: frame.verb)
        return labelled

    def _cut(self, sentence: int, words: Words) -> Iterator[_Window]:
        """A sentence too long for the encoder is read in parts, cut at punctuation if possible."""
        start = 0
        while start < len(words):
            end = start + self._max_words
            if end < len(words):
                late = range(start + self._max_words // 2, end)
                end = max((at + 1 for at in late if words[at] in {",", ";", ":"}), default=end)
            yield _Window(sentence, start, self._splitter.split(words[start:end]))
            start = end

    def _word_states(self, batch: list[_Window]) -> Tensor:
        """A word's state is that of its first piece."""
        ids = [window.pieces.ids for window in batch]
        row_starts = torch.tensor([0, *accumulate(map(len, ids[:-1]))])
        firsts = padded([window.pieces.word_starts for window in batch]) + row_starts[:, None]
        return self._encoder(ids)[firsts.to(self._device)]

    def _decode(
        self, batch: list[_Window], states: Tensor, pairs: list[tuple[int, int]]
    ) -> list[Frame]:
        if not pairs:
            return []
        lengths = [len(window.pieces.word_starts) for window in batch]
        rows, verbs = zip(*pairs, strict=True)
        indices = (torch.tensor(values, device=self._device) for values in (lengths, rows, verbs))
        scores = self._head.roles(states, *indices)
        paths = best_paths(scores, [lengths[row] for row in rows], verbs, self._tags)
        chosen = torch.as_tensor(paths, device=self._device)[..., None]
        chances = scores.softmax(dim=-1).gather(2, chosen)[..., 0].tolist()
        frames = []
        for (row, verb), path, own_chances in zip(pairs, paths.tolist(), chances, strict=True):
            spans = spans_from_tags([self._tags[tag] for tag in path[: lengths[row]]])
            frames.append(Frame(verb, without_doubtful(spans, own_chances)))
        return frames


def _verbs_among(kinds: Sequence[int]) -> list[int]:
    return [at for at, kind in enumerate(kinds) if kind == WordKind.VERB]
