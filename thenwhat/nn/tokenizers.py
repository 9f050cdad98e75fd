"""What the models' tokenizers share, and the one for events tagged in BERT's word pieces."""

from collections.abc import Sequence

from tokenizers import Tokenizer

from thenwhat.errors import InputError
from thenwhat.types import Event

MAX_EVENTS = 30  # as many as the first paper has indexed tags
EVENT_TAG = "[E]"

Segment = list[int]  # an event's tag, then its text


def plain_tokenizer(tokenizer: Tokenizer) -> Tokenizer:
    """Set a tokenizer to neither pad nor truncate, and to read users' special tokens as text."""
    tokenizer.encode_special_tokens = True
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def check_event_count(count: int) -> None:
    if count > MAX_EVENTS:
        raise InputError(
            f"This model reads at most {MAX_EVENTS} events, and got {count}. "
            "`thenwhat timeline` orders a text of any length."
        )


def check_length(length: int, max_length: int, subject: str = "These events") -> None:
    if length > max_length:
        raise InputError(f"{subject} take {length} tokens, and this model reads {max_length}.")


class BertEventTokenizer:
    """Encodes events as `[CLS] [E] she ate it [E] mia baked a cake [SEP]`."""

    def __init__(self, backend: Tokenizer, max_length: int) -> None:
        self.backend, self.max_length = plain_tokenizer(backend), max_length
        vocabulary = backend.get_vocab()
        self.tag_id = vocabulary[EVENT_TAG]
        self._cls_id, self._sep_id = vocabulary["[CLS]"], vocabulary["[SEP]"]

    def segments(self, events: Sequence[Event]) -> list[Segment]:
        """Encode each event, and refuse an input that does not fit."""
        check_event_count(len(events))
        segments = [self._segment(event.text) for event in events]
        check_length(len(self.join(segments)), self.max_length)
        return segments

    def truncated_segments(self, texts: Sequence[str]) -> list[Segment]:
        """Encode the first events and cut the longest, since one chain must not stop training."""
        budget = self.max_length - len(self.join([]))
        segments = [self._segment(text) for text in texts[: min(MAX_EVENTS, budget)]]
        for done, segment in enumerate(sorted(segments, key=len)):
            del segment[budget // (len(segments) - done) :]
            budget -= len(segment)
        return segments

    def join(self, segments: Sequence[Segment]) -> list[int]:
        return [self._cls_id, *(token for segment in segments for token in segment), self._sep_id]

    def _segment(self, text: str) -> Segment:
        return [self.tag_id, *self.backend.encode(text, add_special_tokens=False).ids]
