"""How TemporalBART spells events (section 3.2 of Lin, Chambers and Durrett, 2021).

input    <s> <EVENT0> She ate it <EVENT1> Mia baked a cake </s>
output   <s> <EVENT1> baked <ARGS> Mia baked a cake <EVENT0> ate <ARGS> She ate it </s>

The plain model has <EVENT> for every tag. The indexed one has it for events not in the input.
"""

from collections.abc import Sequence
from functools import lru_cache

from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerBase

from thenwhat.event import Event

EVENT_TAG, ARGUMENTS_TAG = "<EVENT>", "<ARGS>"
INDEXED_TAGS = [f"<EVENT{index}>" for index in range(30)]


class EventTokens:
    def __init__(self, tokenizer: PreTrainedTokenizerBase, indexed: bool) -> None:
        # The bare tokenizer is several times faster. In this copy, text that spells a tag is text.
        self._tokenizer = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._tokenizer.encode_special_tokens = True
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # An event's text is wanted twice running: for the input, and for the output.
        self._words = lru_cache(maxsize=32)(self._encode)
        self.indexed = indexed
        vocabulary = tokenizer.get_vocab()
        self.first, self.last = vocabulary["<s>"], vocabulary["</s>"]
        self.opening = [self.last, self.first]  # BART's decoder starts from </s>
        self._event, self._arguments = vocabulary[EVENT_TAG], vocabulary[ARGUMENTS_TAG]
        self._indexed = [vocabulary[tag] for tag in INDEXED_TAGS]

    def source(self, events: Sequence[Event]) -> list[int]:
        tagged = ([self.tag(at), *self._words(event.text)] for at, event in enumerate(events))
        return [self.first, *(token for tokens in tagged for token in tokens), self.last]

    def segment(self, event: Event, input_position: int | None) -> list[int]:
        """One event of the output."""
        predicate, text = self._words(event.predicate), self._words(event.text)
        return [self.tag(input_position), *predicate, self._arguments, *text]

    def tag(self, input_position: int | None) -> int:
        if self.indexed and input_position is not None:
            return self._indexed[input_position]
        return self._event

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(f" {text}", add_special_tokens=False).ids
