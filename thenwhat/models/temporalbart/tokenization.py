"""How TemporalBART spells events (section 3.2 of Lin, Chambers and Durrett, 2021).

input    <s> <EVENT0> She ate it <EVENT1> Mia baked a cake </s>
output   <s> <EVENT1> baked <ARGS> Mia baked a cake <EVENT0> ate <ARGS> She ate it </s>

The plain model has <EVENT> for every tag. The indexed one has it for events not in the input.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise, takewhile
from typing import NamedTuple

from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerBase

from thenwhat.errors import InputError
from thenwhat.models.generation.sampling import Vocabulary, pieces_of
from thenwhat.types import Event

EVENT_TAG, ARGUMENTS_TAG = "<EVENT>", "<ARGS>"
INDEXED_TAGS = [f"<EVENT{index}>" for index in range(30)]


class Spelling(NamedTuple):
    """Some events as an input, and as the parts of any output."""

    source: list[int]
    opening: list[int]
    segments: list[list[int]]
    last: int

    def output(self, order: Iterable[int]) -> tuple[int, ...]:
        """The beginning of an output, with these events."""
        return (*self.opening, *(token for at in order for token in self.segments[at]))


class Written(NamedTuple):
    """An event of a generated output."""

    input_position: int | None  # that its tag names
    event: Event


class EventTokens:
    def __init__(
        self, tokenizer: PreTrainedTokenizerBase, indexed: bool, room: int, imported: bool = False
    ) -> None:
        """`room` is how many tokens the model reads.

        A model `imported` from the authors has <s> twice, and no space after a tag.
        """
        # The bare tokenizer is several times faster. In this copy, text that spells a tag is text.
        self._tokenizer = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._tokenizer.encode_special_tokens = True
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # An event's text is wanted twice running: for the input, and for the output.
        self._words = lru_cache(maxsize=32)(self._encode)
        self.indexed, self.room = indexed, room
        vocabulary = tokenizer.get_vocab()
        self.first, self.last = vocabulary["<s>"], vocabulary["</s>"]
        self._start, self._space = ([self.first] * 2, "") if imported else ([self.first], " ")
        self.opening = [self.last, *self._start]  # BART's decoder starts from </s>
        self._event, self.arguments = vocabulary[EVENT_TAG], vocabulary[ARGUMENTS_TAG]
        self._indexed = [vocabulary[tag] for tag in INDEXED_TAGS]

    def spell(self, shown: Sequence[Event], unseen: Sequence[Event] = ()) -> Spelling:
        """The `unseen` events have segments, after the others, but are not in the input."""
        if self.indexed and len(shown) > len(INDEXED_TAGS):
            raise InputError(
                f"This model orders at most {len(INDEXED_TAGS)} events, and got {len(shown)}."
            )
        segments = [self.segment(event, at) for at, event in enumerate(shown)]
        segments += (self.segment(event, None) for event in unseen)
        if (needed := sum(map(len, segments)) + len(self.opening)) > self.room:
            raise InputError(
                f"These events take {needed} tokens, and this model reads {self.room}."
            )
        return Spelling(self.source(shown), self.opening, segments, self.last)

    def source(self, events: Sequence[Event]) -> list[int]:
        tagged = ([self.tag(at), *self._words(event.text)] for at, event in enumerate(events))
        return [*self._start, *(token for tokens in tagged for token in tokens), self.last]

    def segment(self, event: Event, input_position: int | None) -> list[int]:
        """One event of the output."""
        predicate, text = self._words(event.predicate), self._words(event.text)
        return [self.tag(input_position), *predicate, self.arguments, *text]

    def read(self, output: Sequence[int]) -> list[Written]:
        """The events of a whole output, however ill-formed."""
        positions: dict[int, int | None] = {tag: at for at, tag in enumerate(self._indexed)}
        positions[self._event] = None
        body = [*takewhile(lambda token: token != self.last, output[len(self.opening) :])]
        starts = [at for at, token in enumerate(body) if token in positions]
        written = []
        for start, end in pairwise([*starts, len(body)]):
            tag, *rest = body[start:end]
            cut = rest.index(self.arguments) if self.arguments in rest else 0
            texts = (self._tokenizer.decode(part).strip() for part in (rest[:cut], rest[cut:]))
            written.append(Written(positions[tag], Event(next(texts), next(texts))))
        return written

    def tag(self, input_position: int | None) -> int:
        if self.indexed and input_position is not None:
            return self._indexed[input_position]
        return self._event

    @cached_property
    def vocabularies(self) -> tuple[Vocabulary, Vocabulary]:
        """For sampling a new event: of its predicate, and of its text."""
        pieces, after_text = pieces_of(self._tokenizer), [self._event, *self._indexed, self.last]
        return Vocabulary(pieces, [self.arguments]), Vocabulary(pieces, after_text)

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(self._space + text, add_special_tokens=False).ids
