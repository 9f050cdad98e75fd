"""Encode events for TemporalBART (section 3.2 of the paper).

input    <s> <EVENT0> She ate it <EVENT1> Mia baked a cake </s>
output   <s> <EVENT1> baked <ARGS> Mia baked a cake <EVENT0> ate <ARGS> She ate it </s>

The plain model has <EVENT> for every tag. The indexed one has it for events not in the input.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING, NamedTuple

from tokenizers import AddedToken, Tokenizer

from thenwhat.models.generation.sampling import Vocabulary, pieces_of
from thenwhat.nn.tokenizers import MAX_EVENTS, check_event_count, check_length, plain_tokenizer
from thenwhat.types import Event

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

EVENT_TAG, ARGUMENTS_TAG = "<EVENT>", "<ARGS>"
INDEXED_TAGS = [f"<EVENT{index}>" for index in range(MAX_EVENTS)]
MASKED_LOGIT = -1e4  # a logit whose probability is 0, and which half precision can hold


class Encoding(NamedTuple):
    """Events as an encoder input, and as the parts of any output."""

    source: list[int]
    prefix: list[int]  # that every output begins with
    segments: list[list[int]]  # one for each event
    eos_id: int

    def output(self, order: Iterable[int]) -> tuple[int, ...]:
        """The beginning of an output that has these events."""
        return (*self.prefix, *(token for i in order for token in self.segments[i]))


class GeneratedEvent(NamedTuple):
    input_index: int | None  # that its tag names
    event: Event


def add_tags(tokenizer: "PreTrainedTokenizerBase", tags: Iterable[str]) -> None:
    tokens = [AddedToken(tag, lstrip=True, normalized=False, special=True) for tag in tags]
    tokenizer.add_tokens(tokens, special_tokens=True)


class TemporalBartTokenizer:
    def __init__(
        self,
        tokenizer: Tokenizer,
        indexed: bool,
        max_length: int,
        authors_format: bool = False,
    ) -> None:
        """The authors' own checkpoints have <s> twice, and no space after a tag.

        It changes the settings of `tokenizer`: pass a copy of one that is to be saved.
        """
        self._backend = plain_tokenizer(tokenizer)
        # An event's text is encoded twice running: for the input, and for the output.
        self._ids = lru_cache(maxsize=32)(self._encode_text)
        self.indexed, self.max_length = indexed, max_length
        names = ("<s>", "</s>", EVENT_TAG, ARGUMENTS_TAG, *INDEXED_TAGS)
        vocabulary = {name: i for name in names if (i := tokenizer.token_to_id(name)) is not None}
        self.bos_id, self.eos_id = vocabulary["<s>"], vocabulary["</s>"]
        self._bos = [self.bos_id] * (2 if authors_format else 1)
        self._space = "" if authors_format else " "
        self.prefix = [self.eos_id, *self._bos]  # BART's decoder starts from </s>
        self._event_id, self.arguments_id = vocabulary[EVENT_TAG], vocabulary[ARGUMENTS_TAG]
        self._indexed_ids = [vocabulary[tag] for tag in INDEXED_TAGS]

    def encode(self, shown: Sequence[Event], unseen: Sequence[Event] = ()) -> Encoding:
        """Encode the `shown` events. The `unseen` get segments too, but are not in the input."""
        if self.indexed:
            check_event_count(len(shown))
        segments = [self.segment(event, i) for i, event in enumerate(shown)]
        segments += (self.segment(event, None) for event in unseen)
        check_length(sum(map(len, segments)) + len(self.prefix), self.max_length)
        return Encoding(self.source(shown), self.prefix, segments, self.eos_id)

    def source(self, events: Sequence[Event]) -> list[int]:
        tagged = ([self.tag(i), *self._ids(event.text)] for i, event in enumerate(events))
        return [*self._bos, *(token for tokens in tagged for token in tokens), self.eos_id]

    def segment(self, event: Event, input_index: int | None) -> list[int]:
        """Encode one event of the output."""
        predicate, text = self._ids(event.predicate), self._ids(event.text)
        return [self.tag(input_index), *predicate, self.arguments_id, *text]

    def tag(self, input_index: int | None) -> int:
        if self.indexed and input_index is not None:
            return self._indexed_ids[input_index]
        return self._event_id

    def decode(self, output: Sequence[int]) -> list[GeneratedEvent]:
        """The events of a whole output, however ill-formed."""
        index_of: dict[int, int | None] = {tag: i for i, tag in enumerate(self._indexed_ids)}
        index_of[self._event_id] = None
        body = list(takewhile(lambda token: token != self.eos_id, output[len(self.prefix) :]))
        starts = [i for i, token in enumerate(body) if token in index_of]
        events = []
        for start, end in pairwise([*starts, len(body)]):
            tag, *rest = body[start:end]
            cut = rest.index(self.arguments_id) if self.arguments_id in rest else 0
            predicate, text = (
                self._backend.decode(ids).strip() for ids in (rest[:cut], rest[cut:])
            )
            events.append(GeneratedEvent(index_of[tag], Event(predicate, text)))
        return events

    @cached_property
    def vocabularies(self) -> tuple[Vocabulary, Vocabulary]:
        """What may be sampled for a new event's predicate, and for its text."""
        pieces = pieces_of(self._backend)
        after_text = [self._event_id, *self._indexed_ids, self.eos_id]
        return Vocabulary(pieces, [self.arguments_id]), Vocabulary(pieces, after_text)

    def _encode_text(self, text: str) -> list[int]:
        return self._backend.encode(self._space + text, add_special_tokens=False).ids
