"""The bundled SRL tagger, which labels words with frames, and its folder of files."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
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
from thenwhat.nn.quantization import dequantize, quantize_int8
from thenwhat.srl.frames import (
    Frame,
    Labelled,
    WordKind,
    Words,
    drop_unlikely_spans,
    overlooked_verbs,
    spans_from_tags,
    with_particle_and_negation,
)
from thenwhat.srl.tagger.encoder import (
    MAX_TOKENS_PER_WORD,
    Encoder,
    Encoding,
    WordTokenizer,
    linear_factory,
)
from thenwhat.srl.tagger.head import PackedHead, Verbs, best_paths

# Format 2 adds ranges.safetensors. A tagger without it computes in floats.
_FORMAT = 2
_ENCODER_PREFIX = "encoder."
# A CPU is fastest with a batch that fits its cache, and a GPU with a large one.
_TOKENS_PER_BATCH = {"cpu": 2048, "cuda": 16384}


class TaggerFiles(NamedTuple):
    """The content of a tagger's folder."""

    settings: dict[str, Any]  # `encoder`, `head` and `tags`
    tokenizer: Tokenizer
    encoder: dict[str, Tensor]
    head: dict[str, Tensor]
    input_ranges: dict[str, Tensor]


class _Window(NamedTuple):
    """A sentence, or a part of one that starts at word `offset`."""

    sentence: int
    offset: int
    encoding: Encoding


class Tagger:
    """Finds the verbs of each sentence and tags their arguments, by default on a GPU if any."""

    uses_pins = True

    def __init__(self, folder: Path, device: str | None = None) -> None:
        self._device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        files = load_tagger(folder, self._device)
        config, self._tags = files.settings["encoder"], files.settings["tags"]
        self._tokenizer = WordTokenizer(files.tokenizer)
        make_linear = linear_factory(files.input_ranges)
        self._encoder = Encoder(config, files.encoder, make_linear)
        self._max_words = (self._encoder.max_length - 2) // MAX_TOKENS_PER_WORD
        self._head = PackedHead(files.settings["head"]["layers"], files.head, make_linear)

    def frames(
        self,
        sentences: Sequence[Words],
        verbs: Sequence[Sequence[int]] | None = None,
        *,
        nouns: bool = False,
    ) -> list[list[Frame]]:
        """Each sentence's frames: of the `verbs` given, or else of those that the tagger finds."""
        return [
            [
                with_particle_and_negation(frame, result.words, result.kinds)
                for frame in result.frames
            ]
            for result in self._label(sentences, verbs, nouns)
        ]

    def verbs(self, sentences: Sequence[Words]) -> list[list[int]]:
        """The positions of each sentence's verbs, auxiliaries excluded."""
        labelled = self._label(sentences, verbs=[()] * len(sentences))
        return [_predicates(result.kinds, nouns=False) for result in labelled]

    @torch.no_grad()
    def word_states(self, sentences: Sequence[Words]) -> list[Tensor]:
        """The encoder's state of each word of each sentence, on the CPU. None may be empty."""
        windows = [
            window for i, words in enumerate(sentences) for window in self._windows(i, words)
        ]
        parts: list[dict[int, Tensor]] = [{} for _ in sentences]
        max_batch_tokens = _TOKENS_PER_BATCH[self._device]
        for batch in by_length(windows, lambda window: len(window.encoding.ids), max_batch_tokens):
            states = self._encoder([window.encoding for window in batch]).cpu()
            lengths = [len(window.encoding.word_starts) for window in batch]
            for window, window_states in zip(batch, states.split(lengths), strict=True):
                parts[window.sentence][window.offset] = window_states
        return [torch.cat([part[offset] for offset in sorted(part)]) for part in parts]

    @torch.inference_mode()
    def _label(
        self, sentences: Sequence[Words], verbs: Sequence[Sequence[int]] | None, nouns: bool = False
    ) -> list[Labelled]:
        labelled = [Labelled(words, [0] * len(words), []) for words in sentences]
        windows = [
            window for i, words in enumerate(sentences) for window in self._windows(i, words)
        ]
        max_batch_tokens = _TOKENS_PER_BATCH[self._device]
        for batch in by_length(windows, lambda window: len(window.encoding.ids), max_batch_tokens):
            states = self._encoder([window.encoding for window in batch])
            kind_probabilities = self._head.kind_logits(states).softmax(dim=-1)
            batch_kinds = kind_probabilities.argmax(dim=-1).tolist()
            as_verb = kind_probabilities[:, WordKind.VERB].tolist()
            verb_windows, verb_rows, start = [], [], 0
            for window in batch:
                sentence, offset, encoding = window
                length = len(encoding.word_starts)
                kinds = batch_kinds[start : start + length]
                words = sentences[sentence][offset : offset + length]
                for i in overlooked_verbs(words, kinds, as_verb[start : start + length]):
                    kinds[i] = WordKind.VERB
                labelled[sentence].kinds[offset : offset + length] = kinds
                window_verbs = (
                    [i - offset for i in verbs[sentence]] if verbs else _predicates(kinds, nouns)
                )
                for i in window_verbs:
                    if 0 <= i < length:
                        verb_windows.append(window)
                        verb_rows.append((start, length, i))
                start += length
            frames = self._decode(states, Verbs(*np.array(verb_rows).T)) if verb_rows else []
            for window, frame in zip(verb_windows, frames, strict=True):
                result, shifted = labelled[window.sentence], frame.shifted(window.offset)
                is_noun = result.kinds[shifted.verb] == WordKind.NOUN
                result.frames.append(
                    replace(shifted, is_noun=True) if is_noun and nouns else shifted
                )
        for result in labelled:
            result.frames.sort(key=lambda frame: frame.verb)
        return labelled

    def _windows(self, sentence: int, words: Words) -> Iterator[_Window]:
        """Split a sentence that is too long for the encoder, at punctuation if possible."""
        start = 0
        while start < len(words):
            end = start + self._max_words
            if end < len(words):
                late = range(start + self._max_words // 2, end)
                end = max((i + 1 for i in late if words[i] in {",", ";", ":"}), default=end)
            yield _Window(sentence, start, self._tokenizer.encode(words[start:end]))
            start = end

    def _decode(self, states: Tensor, verbs: Verbs) -> list[Frame]:
        lengths, positions = verbs.lengths.tolist(), verbs.positions.tolist()
        scores = self._head.roles(states, verbs)
        paths = best_paths(scores, lengths, positions, self._tags)
        chosen = torch.as_tensor(paths, device=self._device)[..., None]
        probabilities = scores.softmax(dim=-1).gather(2, chosen)[..., 0].tolist()
        frames = []
        for verb, length, path, word_probabilities in zip(
            positions, lengths, paths.tolist(), probabilities, strict=True
        ):
            spans = spans_from_tags([self._tags[tag] for tag in path[:length]])
            frames.append(Frame(verb, drop_unlikely_spans(spans, word_probabilities)))
        return frames


def save_tagger(files: TaggerFiles, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    weights = {_ENCODER_PREFIX + name: tensor for name, tensor in files.encoder.items()}
    weights |= files.head
    stored = quantize_int8(
        {name: tensor.float().numpy(force=True) for name, tensor in weights.items()}
    )
    safetensors.numpy.save_file(stored, folder / "weights.safetensors")
    save_file(files.input_ranges, folder / "ranges.safetensors")
    files.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    settings = {**files.settings, "format": _FORMAT}
    (folder / "tagger.json").write_text(json.dumps(settings, indent=1) + "\n")


def load_tagger(folder: Path, device: str = "cpu") -> TaggerFiles:
    path = folder / "tagger.json"
    settings = check_format(json.loads(path.read_text()), _FORMAT, path)
    arrays = dequantize(safetensors.numpy.load_file(folder / "weights.safetensors"))
    weights = {name: torch.as_tensor(array, device=device) for name, array in arrays.items()}
    return TaggerFiles(
        settings,
        Tokenizer.from_file(str(folder / "tokenizer.json")),
        {
            name.removeprefix(_ENCODER_PREFIX): tensor
            for name, tensor in weights.items()
            if name.startswith(_ENCODER_PREFIX)
        },
        {name: tensor for name, tensor in weights.items() if not name.startswith(_ENCODER_PREFIX)},
        load_file(folder / "ranges.safetensors", device) if settings["format"] > 1 else {},
    )


def _predicates(kinds: Sequence[int], nouns: bool) -> list[int]:
    wanted = (WordKind.VERB, WordKind.NOUN) if nouns else (WordKind.VERB,)
    return [i for i, kind in enumerate(kinds) if kind in wanted]
