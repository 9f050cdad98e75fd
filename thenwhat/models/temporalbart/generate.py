"""The paper's decoding: generate freely, then align the output with the input."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from transformers import GenerationConfig

from thenwhat.metrics import rouge_l
from thenwhat.models.temporalbart.scoring import LoadedBart
from thenwhat.models.temporalbart.tokenization import GeneratedEvent, TemporalBartTokenizer
from thenwhat.nn.batching import by_length
from thenwhat.nn.tensors import padded
from thenwhat.protocols import Ordering
from thenwhat.types import Event

_MAX_LENGTH = 375  # as in the authors' release
_SOURCE_TOKENS_PER_BATCH = 512


def generation_config(
    tokenizer: TemporalBartTokenizer, pad_id: int, beams: int = 4
) -> GenerationConfig:
    """Options to replace the base model's, which ban the repeated words that events are full of."""
    return GenerationConfig(
        num_beams=beams,
        early_stopping=beams > 1,
        max_length=min(_MAX_LENGTH, tokenizer.max_length),
        bos_token_id=tokenizer.bos_id,
        eos_token_id=tokenizer.eos_id,
        pad_token_id=pad_id,
        decoder_start_token_id=tokenizer.prefix[0],
    )


def order_by_generating(
    model: LoadedBart, batch: Sequence[Sequence[Event]], beams: int
) -> list[Ordering]:
    orderings = [Ordering(list(range(len(events)))) for events in batch]
    sources = {
        i: model.tokenizer.encode(events).source
        for i, events in enumerate(batch)
        if len(events) > 1
    }
    for indices in by_length(sources, lambda i: len(sources[i]), _SOURCE_TOKENS_PER_BATCH):
        outputs = generate(model, [sources[i] for i in indices], beams)
        for i, output in zip(indices, outputs, strict=True):
            orderings[i] = align(batch[i], model.tokenizer.decode(output))
    return orderings


def generate(model: LoadedBart, sources: Sequence[Sequence[int]], beams: int) -> list[list[int]]:
    bart, tokenizer = model.bart.in_transformers, model.tokenizer
    pad_id = bart.config.pad_token_id or 0
    # Set on the model, since transformers fills a passed config's gaps from the model's own.
    bart.generation_config = generation_config(tokenizer, pad_id, beams)
    ids = padded(sources, pad_id).to(bart.device)
    prefix = torch.tensor([tokenizer.prefix] * len(ids), device=ids.device)
    return bart.generate(
        input_ids=ids, attention_mask=ids != pad_id, decoder_input_ids=prefix
    ).tolist()


def align(events: Sequence[Event], generated: Sequence[GeneratedEvent]) -> Ordering:
    """Match generated events with the input's, so that tags, predicates and words agree most."""
    similarity = np.zeros((len(generated), len(events)))
    for row, (input_index, output) in enumerate(generated):
        for i, event in enumerate(events):
            overlap = rouge_l(output.text.split(), event.text.split())
            same_predicate = output.predicate == event.predicate
            similarity[row, i] = (input_index == i) + same_predicate + overlap
    rows, matches = linear_sum_assignment(similarity, maximize=True)
    order = matches[similarity[rows, matches] > 0].tolist()
    omitted = [i for i in range(len(events)) if i not in order]
    return Ordering(order + omitted, len(omitted))
