"""How the trained baselines spell events, in BERT's word pieces.

[CLS] [E] she ate it [E] mia baked a cake [SEP]
"""

from collections.abc import Sequence

from tokenizers import Tokenizer

from thenwhat.errors import InputError
from thenwhat.types import Event

EVENT_TAG, FIRST, LAST = "[E]", "[CLS]", "[SEP]"
MOST_EVENTS = 30  # as many as TemporalBART has tags

Segment = list[int]  # an event's tag, then its text


class WordPieces:
    def __init__(self, tokenizer: Tokenizer, room: int) -> None:
        """`room` is how many tokens the model reads."""
        self.tokenizer, self.room = tokenizer, room
        tokenizer.encode_special_tokens = True  # so that text that spells a tag is text
        tokenizer.no_padding()
        tokenizer.no_truncation()
        known = tokenizer.get_vocab()
        self.tag, self._first, self._last = known[EVENT_TAG], known[FIRST], known[LAST]

    def whole(self, events: Sequence[Event]) -> list[Segment]:
        if len(events) > MOST_EVENTS:
            raise InputError(
                f"This model reads at most {MOST_EVENTS} events, and got {len(events)}."
            )
        segments = [self._segment(event.text) for event in events]
        if (needed := len(self.sequence(segments))) > self.room:
            raise InputError(
                f"These events take {needed} tokens, and this model reads {self.room}."
            )
        return segments

    def can_read(self, events: Sequence[Event]) -> bool:
        try:
            self.whole(events)
        except InputError:
            return False
        return True

    def fitted(self, texts: Sequence[str]) -> list[Segment]:
        """For training, which one long chain must not end: its first events, the longest cut."""
        left = self.room - len(self.sequence([]))
        segments = [*map(self._segment, texts[: min(MOST_EVENTS, left)])]
        for done, segment in enumerate(sorted(segments, key=len)):
            del segment[left // (len(segments) - done) :]
            left -= len(segment)
        return segments

    def sequence(self, segments: Sequence[Segment]) -> list[int]:
        return [self._first, *(token for segment in segments for token in segment), self._last]

    def _segment(self, text: str) -> Segment:
        return [self.tag, *self.tokenizer.encode(text, add_special_tokens=False).ids]
