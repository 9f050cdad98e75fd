"""Encode events and their context for the rankers (figure 2 of the MEtR paper).

Sentence markers:  <s> background </s> <s> She ate it </s> <s> Mia baked a cake </s>
Trigger markers:   <s> She <trigger> ate </trigger> what Mia <trigger> baked </trigger> </s>

No marker is numbered, and the background does not show where an event was taken out.
"""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from thenwhat.models.metr import Markers
from thenwhat.nn.tokenizers import check_event_count, check_length, plain_tokenizer
from thenwhat.sentences.pinned import split_pinned_sentences
from thenwhat.text import Offsets, encodable
from thenwhat.types import OrderingInput

TRIGGER_MARKERS = ("<trigger>", "</trigger>")
# What is first among the things at one position of a text.
_CLOSING, _OPENING, _TOKEN = range(3)


class MarkedSequence(NamedTuple):
    tokens: list[int]
    spans: list[range]  # of the events that it holds, with their markers


class Encoding(NamedTuple):
    sequences: list[MarkedSequence]  # between them they hold each event once, in the input's order
    truncated: int = 0  # tokens of the context that did not fit


class MetrTokenizer:
    def __init__(self, backend: Tokenizer, max_length: int) -> None:
        self.backend, self.max_length = plain_tokenizer(backend), max_length
        vocabulary = backend.get_vocab()
        bos, eos = ("[CLS]", "[SEP]") if "[CLS]" in vocabulary else ("<s>", "</s>")
        self._bos_id, self._eos_id = vocabulary[bos], vocabulary[eos]
        self._open_id, self._close_id = (vocabulary[marker] for marker in TRIGGER_MARKERS)

    def encode(self, item: OrderingInput, markers: Markers, pair_input: bool) -> Encoding:
        """Encode an input. Its context is truncated around its triggers, or else must all fit."""
        check_event_count(len(item.events))
        encoding = self.encode_truncated(item, markers, pair_input)
        if not item.trigger_spans:
            length = self.max_length + encoding.truncated
            check_length(length, self.max_length, "These events and their context")
        return encoding

    def encode_truncated(self, item: OrderingInput, markers: Markers, pair_input: bool) -> Encoding:
        """Encode an input with a context of any length. Trigger markers have no pair input."""
        if markers == "trigger":
            return self._encode_triggers(item if item.trigger_spans else _append_events(item))
        segments = [self._segment(self._ids(event.text)) for event in item.events]
        groups = [[segment] for segment in segments] if pair_input else [segments]
        budget = self._context_budget(max(sum(map(len, group)) for group in groups))
        ids, distances = self._background(item)
        background = self._segment([ids[i] for i in _nearest(distances, budget)])
        sequences = [_concatenate(background, group) for group in groups]
        return Encoding(sequences, max(0, len(ids) - budget))

    def _background(self, item: OrderingInput) -> tuple[list[int], NDArray[np.int64]]:
        """The context's tokens, and their distances from the events.

        A sentence that mentions an event is left out, since it would show where that stood.
        """
        if not item.trigger_spans:
            ids = self._ids(item.context)
            return ids, np.arange(len(ids))
        sentences = split_pinned_sentences(item.context)
        sentence_ids = [self._ids(item.context[start:end]) for start, end in sentences]
        token_spans = pairwise(accumulate(map(len, sentence_ids), initial=0))
        mentions = [
            token_span
            for token_span, (start, end) in zip(token_spans, sentences, strict=True)
            if any(start < last and first < end for first, last in item.trigger_spans)
        ]
        ids = [token for sentence in sentence_ids for token in sentence]
        distances = _distances(len(ids), mentions)
        return [ids[i] for i in distances.nonzero()[0]], distances[distances > 0]

    def _encode_triggers(self, item: OrderingInput) -> Encoding:
        text = re.sub(r"\s", " ", encodable(item.context))  # which moves no offset
        encoded = self.backend.encode(text, add_special_tokens=False)
        starts, ends = np.reshape(encoded.offsets, (-1, 2)).T
        triggers = []
        for start, end in item.trigger_spans:
            first = int(ends.searchsorted(start, "right"))
            triggers.append((first, max(first + 1, int(starts.searchsorted(end)))))
        ids, distances = encoded.ids, _distances(len(starts), triggers)
        trigger_tokens = int((distances == 0).sum())
        budget = trigger_tokens + self._context_budget(trigger_tokens + 2 * len(triggers))
        # Each entry is a position, a kind, the number of a marker's event, and a token.
        entries = [(int(i), _TOKEN, 0, ids[i]) for i in _nearest(distances, budget)]
        for event, (first, after) in enumerate(triggers):
            entries.append((first, _OPENING, event, self._open_id))
            entries.append((after, _CLOSING, event, self._close_id))
        entries.sort()
        index = {(kind, event): i for i, (_, kind, event, _) in enumerate(entries, start=1)}
        spans = [range(index[_OPENING, i], index[_CLOSING, i] + 1) for i in range(len(triggers))]
        sequence = MarkedSequence(self._segment([token for *_, token in entries]), spans)
        return Encoding([sequence], max(0, len(ids) - budget))

    def _context_budget(self, event_tokens: int) -> int:
        length = event_tokens + len(self._segment([]))
        check_length(length, self.max_length)
        return self.max_length - length

    def _ids(self, text: str) -> list[int]:
        spaced = "".join(f" {word}" for word in encodable(text).split())
        return self.backend.encode(spaced, add_special_tokens=False).ids

    def _segment(self, ids: list[int]) -> list[int]:
        return [self._bos_id, *ids, self._eos_id]


def _concatenate(background: list[int], segments: Sequence[list[int]]) -> MarkedSequence:
    bounds = pairwise(accumulate(map(len, segments), initial=len(background)))
    tokens = [token for segment in (background, *segments) for token in segment]
    return MarkedSequence(tokens, [range(start, end) for start, end in bounds])


def _append_events(item: OrderingInput) -> OrderingInput:
    """Add the events to the context as sentences, each with its verb as the trigger."""
    text, spans = item.context, []
    for event in item.events:
        verb = re.search(rf"(?<!\w){re.escape(event.predicate)}(?!\w)", event.text)
        start, end = verb.span() if verb and event.predicate else (0, len(event.text))
        spans.append((len(text) + 1 + start, len(text) + 1 + end))
        text += f" {event.text}."
    return OrderingInput(item.events, text, spans)


def _distances(length: int, spans: Sequence[Offsets]) -> NDArray[np.int64]:
    """Each token's distance from the nearest span, which is 0 within one."""
    positions, nearest = np.arange(length), np.full(length, length)
    for first, after in spans:
        distances = np.maximum(first - positions, positions - after + 1).clip(min=0)
        nearest = np.minimum(nearest, distances)
    return nearest


def _nearest(distances: NDArray[np.int64], count: int) -> NDArray[np.intp]:
    return np.sort(distances.argsort(kind="stable")[:count])
