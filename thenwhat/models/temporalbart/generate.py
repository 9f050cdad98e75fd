"""TemporalBART as the paper decodes it: generate freely, then align the output with the input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from transformers import GenerationConfig

from thenwhat.metrics import rouge_l
from thenwhat.models.inputs import as_events
from thenwhat.models.temporalbart.scoring import Parts
from thenwhat.models.temporalbart.tokenization import EventTokens, Written
from thenwhat.nn.batching import by_length
from thenwhat.nn.tensors import padded
from thenwhat.protocols import Orderer, Ordering
from thenwhat.types import Event

_MOST_TOKENS = 375  # as in the authors' release
_SOURCE_TOKENS_PER_BATCH = 512


def generation_config(tokens: EventTokens, pad: int, beams: int = 4) -> GenerationConfig:
    """Not the base model's options: those ban the repeated words that events are full of."""
    return GenerationConfig(
        num_beams=beams,
        early_stopping=beams > 1,
        max_length=min(_MOST_TOKENS, tokens.room),
        bos_token_id=tokens.first,
        eos_token_id=tokens.last,
        pad_token_id=pad,
        decoder_start_token_id=tokens.opening[0],
    )


class Generating(Orderer):
    def __init__(self, parts: Parts, beams: int) -> None:
        self._bart: Any = parts.bart
        self._tokens = parts.tokens
        self._pad = parts.bart.config.pad_token_id or 0
        self._bart.generation_config = generation_config(parts.tokens, self._pad, beams)

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        given = [as_events(events) for events in batch]
        found = [Ordering([*range(len(events))]) for events in given]
        sources = {at: self._tokens.spell(one).source for at, one in enumerate(given) if one[1:]}
        for some in by_length(sources, lambda at: len(sources[at]), _SOURCE_TOKENS_PER_BATCH):
            for at, output in zip(some, self.generate([sources[at] for at in some]), strict=True):
                found[at] = align(given[at], self._tokens.read(output))
        return found

    def generate(self, sources: Sequence[Sequence[int]]) -> list[list[int]]:
        ids = padded(sources, self._pad).to(self._bart.device)
        opening = torch.tensor([self._tokens.opening] * len(ids), device=ids.device)
        return self._bart.generate(
            input_ids=ids, attention_mask=ids != self._pad, decoder_input_ids=opening
        ).tolist()


def align(given: Sequence[Event], written: Sequence[Written]) -> Ordering:
    """Match the events so that their tags, predicates and words agree most."""
    likeness = np.zeros((len(written), len(given)))
    for row, (position, made) in enumerate(written):
        for at, event in enumerate(given):
            words = rouge_l(made.text.split(), event.text.split())
            likeness[row, at] = (position == at) + (made.predicate == event.predicate) + words
    rows, matches = linear_sum_assignment(likeness, maximize=True)
    order = matches[likeness[rows, matches] > 0].tolist()
    omitted = [at for at in range(len(given)) if at not in order]
    return Ordering(order + omitted, len(omitted))
