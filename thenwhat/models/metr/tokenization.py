"""How the rankers spell a scene (figure 2 of the MEtR paper).

Sentence markers:  <s> background </s> <s> She ate it </s> <s> Mia baked a cake </s>
Trigger markers:   <s> She <trigger> ate </trigger> what Mia <trigger> baked </trigger> </s>

No marker is numbered, and the background does not show where an event was taken out.
"""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from thenwhat.errors import InputError
from thenwhat.nn.tokenizers import MOST_EVENTS
from thenwhat.text import Offsets, encodable, split_sentences
from thenwhat.types import OrderingInput

Markers = Literal["sentence", "trigger"]
TRIGGER_MARKERS = ("<trigger>", "</trigger>")
_ROBERTAS, _BERTS = ("<s>", "</s>"), ("[CLS]", "[SEP]")


class Line(NamedTuple):
    tokens: list[int]
    spans: list[range]  # of the events that it holds, with their markers


class Spelling(NamedTuple):
    lines: list[Line]  # between them they hold each event once, in the scene's order
    unread: int = 0  # tokens of the context that found no room


class SceneTokens:
    def __init__(self, tokenizer: Tokenizer, room: int) -> None:
        """`room` is how many tokens the model reads."""
        self.tokenizer, self.room = tokenizer, room
        tokenizer.encode_special_tokens = True  # so that text that spells a marker is text
        tokenizer.no_padding()
        tokenizer.no_truncation()
        known = tokenizer.get_vocab()
        self._first, self._last = map(known.__getitem__, _BERTS if "[CLS]" in known else _ROBERTAS)
        self._opens, self._closes = map(known.__getitem__, TRIGGER_MARKERS)

    def spell(self, scene: OrderingInput, markers: Markers, in_pairs: bool) -> Spelling:
        """With marks, the context nearest to them is read. Without, all of it must fit."""
        if (count := len(scene.events)) > MOST_EVENTS:
            raise InputError(f"This model reads at most {MOST_EVENTS} events, and got {count}.")
        spelling = self.fitted(scene, markers, in_pairs)
        if spelling.unread and not scene.trigger_spans:
            raise InputError(
                f"These events and their context take {self.room + spelling.unread} tokens, "
                f"and this model reads {self.room}."
            )
        return spelling

    def fitted(self, scene: OrderingInput, markers: Markers, in_pairs: bool) -> Spelling:
        """However long the context is. Trigger markers stand in one text, so never in pairs."""
        if markers == "trigger":
            return self._with_triggers(scene if scene.trigger_spans else _retold(scene))
        segments = [self._segment(self._ids(event.text)) for event in scene.events]
        groups = [[one] for one in segments] if in_pairs else [segments]
        left = self._room_beside(max(sum(map(len, group)) for group in groups))
        ids, distances = self._background(scene)
        background = self._segment([ids[at] for at in _nearest(distances, left)])
        return Spelling([_line(background, group) for group in groups], max(0, len(ids) - left))

    def _background(self, scene: OrderingInput) -> tuple[list[int], NDArray[np.int64]]:
        """A sentence that tells an event is no background, and would show where that stood."""
        if not scene.trigger_spans:
            return (ids := self._ids(scene.context)), np.arange(len(ids))
        sentences = split_sentences(scene.context)
        spelt = [self._ids(scene.context[start:end]) for start, end in sentences]
        ends = pairwise(accumulate(map(len, spelt), initial=0))
        told = [
            tokens
            for tokens, (start, end) in zip(ends, sentences, strict=True)
            if any(start < mark_end and mark < end for mark, mark_end in scene.trigger_spans)
        ]
        ids = [token for sentence in spelt for token in sentence]
        distances = _distances(len(ids), told)
        return [ids[at] for at in distances.nonzero()[0]], distances[distances > 0]

    def _with_triggers(self, scene: OrderingInput) -> Spelling:
        text = re.sub(r"\s", " ", encodable(scene.context))  # which moves no offset
        encoding = self.tokenizer.encode(text, add_special_tokens=False)
        starts, ends = np.reshape(encoding.offsets, (-1, 2)).T
        triggers = []
        for start, end in scene.trigger_spans:
            first = int(ends.searchsorted(start, "right"))
            triggers.append((first, max(first + 1, int(starts.searchsorted(end)))))
        ids, distances = encoding.ids, _distances(len(starts), triggers)
        marked = int((distances == 0).sum())
        left = marked + self._room_beside(marked + 2 * len(triggers))
        # Sorted, a token comes after the markers that close before it and those that open at it.
        items = [(int(at), 2, 0, ids[at]) for at in _nearest(distances, left)]
        for number, (first, after) in enumerate(triggers):
            items += [(first, 1, number, self._opens), (after, 0, number, self._closes)]
        items.sort()
        place = {item[1:3]: at for at, item in enumerate(items, start=1)}
        spans = [range(place[1, number], place[0, number] + 1) for number in range(len(triggers))]
        line = Line(self._segment([item[-1] for item in items]), spans)
        return Spelling([line], max(0, len(ids) - left))

    def _room_beside(self, of_events: int) -> int:
        if (needed := of_events + len(self._segment([]))) > self.room:
            raise InputError(
                f"These events take {needed} tokens, and this model reads {self.room}."
            )
        return self.room - needed

    def _ids(self, text: str) -> list[int]:
        spaced = "".join(f" {word}" for word in encodable(text).split())
        return self.tokenizer.encode(spaced, add_special_tokens=False).ids

    def _segment(self, ids: list[int]) -> list[int]:
        return [self._first, *ids, self._last]


def _line(background: list[int], segments: Sequence[list[int]]) -> Line:
    ends = pairwise(accumulate(map(len, segments), initial=len(background)))
    tokens = [token for segment in (background, *segments) for token in segment]
    return Line(tokens, [range(*pair) for pair in ends])


def _retold(scene: OrderingInput) -> OrderingInput:
    """The events as sentences after the context, each marked at its verb."""
    text, marks = scene.context, []
    for event in scene.events:
        verb = re.search(rf"(?<!\w){re.escape(event.predicate)}(?!\w)", event.text)
        start, end = verb.span() if verb and event.predicate else (0, len(event.text))
        marks.append((len(text) + 1 + start, len(text) + 1 + end))
        text += f" {event.text}."
    return OrderingInput(scene.events, text, marks)


def _distances(count: int, spans: Sequence[Offsets]) -> NDArray[np.int64]:
    """Of each token from the nearest span, and 0 within one."""
    at, nearest = np.arange(count), np.full(count, count)
    for first, after in spans:
        nearest = np.minimum(nearest, np.maximum(first - at, at - after + 1).clip(min=0))
    return nearest


def _nearest(distances: NDArray[np.int64], count: int) -> NDArray[np.intp]:
    return np.sort(distances.argsort(kind="stable")[:count])
