"""The bundled SRL tagger: words in, frames out."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor

from thenwhat.errors import check_format
from thenwhat.nn.batching import by_length
from thenwhat.nn.quantization import in_floats, rounded
from thenwhat.srl.frames import (
    Frame,
    Labelled,
    WordKind,
    Words,
    spans_from_tags,
    with_particle_and_negation,
    without_doubtful,
)
from thenwhat.srl.tagger.encoder import MAX_PIECES_PER_WORD, Encoder, Pieces, Splitter, linear_maker
from thenwhat.srl.tagger.head import PackedHead, Verbs, best_paths

# MERGED A tagger's folder.
# Format 2 adds ranges.safetensors. A tagger without it computes in floats.
_FORMAT = 2
_ENCODER = "encoder."


class TaggerFiles(NamedTuple):
    settings: dict[str, Any]  # `encoder`, `head` and `tags`
    tokenizer: Tokenizer
    encoder: dict[str, Tensor]
    head: dict[str, Tensor]
    input_ranges: dict[str, Tensor]


def save_tagger(files: TaggerFiles, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    weights = {_ENCODER + name: tensor for name, tensor in files.encoder.items()} | files.head
    stored = rounded({name: one.float().numpy(force=True) for name, one in weights.items()})
    safetensors.numpy.save_file(stored, folder / "weights.safetensors")
    save_file(files.input_ranges, folder / "ranges.safetensors")
    files.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    settings = {**files.settings, "format": _FORMAT}
    (folder / "tagger.json").write_text(json.dumps(settings, indent=1) + "\n")


def load_tagger(folder: Path, device: str = "cpu") -> TaggerFiles:
    path = folder / "tagger.json"
    settings = check_format(json.loads(path.read_text()), _FORMAT, path)
    arrays = in_floats(safetensors.numpy.load_file(folder / "weights.safetensors"))
    weights = {name: torch.as_tensor(array, device=device) for name, array in arrays.items()}
    return TaggerFiles(
        settings,
        Tokenizer.from_file(str(folder / "tokenizer.json")),
        {
            name.removeprefix(_ENCODER): w
            for name, w in weights.items()
            if name.startswith(_ENCODER)
        },
        {name: w for name, w in weights.items() if not name.startswith(_ENCODER)},
        load_file(folder / "ranges.safetensors", device) if settings["format"] > 1 else {},
    )


# A processor is fastest with what fits its cache, and a GPU with as much as it can get.
_PIECES_PER_BATCH = {"cpu": 2048, "cuda": 16384}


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
        make_linear = linear_maker(files.input_ranges)
        self._encoder = Encoder(config, files.encoder, make_linear)
        self._max_words = (self._encoder.max_pieces - 2) // MAX_PIECES_PER_WORD
        self._head = PackedHead(files.settings["head"]["layers"], files.head, make_linear)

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
            states = self._encoder([window.pieces for window in batch])
            every_kind = self._head.kind_logits(states).argmax(dim=-1).tolist()
            owners, found, start = [], [], 0
            for window in batch:
                sentence, offset, pieces = window
                length = len(pieces.word_starts)
                kinds = every_kind[start : start + length]
                labelled[sentence].kinds[offset : offset + length] = kinds
                wanted = [at - offset for at in verbs[sentence]] if verbs else _verbs_among(kinds)
                for at in wanted:
                    if 0 <= at < length:
                        owners.append(window)
                        found.append((start, length, at))
                start += length
            frames = self._decode(states, Verbs(*np.array(found).T)) if found else []
            for window, frame in zip(owners, frames, strict=True):
                labelled[window.sentence].frames.append(frame.shifted(window.offset))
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

    def _decode(self, states: Tensor, verbs: Verbs) -> list[Frame]:
        lengths, places = verbs.lengths.tolist(), verbs.places.tolist()
        scores = self._head.roles(states, verbs)
        paths = best_paths(scores, lengths, places, self._tags)
        chosen = torch.as_tensor(paths, device=self._device)[..., None]
        chances = scores.softmax(dim=-1).gather(2, chosen)[..., 0].tolist()
        frames = []
        for verb, length, path, own in zip(places, lengths, paths.tolist(), chances, strict=True):
            spans = spans_from_tags([self._tags[tag] for tag in path[:length]])
            frames.append(Frame(verb, without_doubtful(spans, own)))
        return frames


def _verbs_among(kinds: Sequence[int]) -> list[int]:
    return [at for at, kind in enumerate(kinds) if kind == WordKind.VERB]
