"""Sample new events for gaps, with continuous batching, from any model that decodes on trees."""

import hashlib
import json
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from thenwhat.models.generation.prefix_tree import PrefixTree
from thenwhat.models.generation.sampling import Generation, Sampler, Tokens, banned_words
from thenwhat.protocols import Gap, Sampling

MAX_NEW_TOKENS = 64  # of a new event's text
_SAMPLES_PER_STEP = 48
_PROMPT_TOKENS_PER_STEP = 3072


class Prompt(NamedTuple):
    prefix: Tokens  # of the output
    source: Sequence[int] = ()  # for an encoder


class EventGenerator(Protocol):
    """What `fill_gaps` needs of a model."""

    def prompt(self, gap: Gap) -> Prompt:
        """Encode a gap, or refuse one that leaves too few tokens for a new event."""

    def sample_event(self, prefix: Tokens, sampler: Sampler) -> Generation[str]: ...

    def prefill(self, prompts: Sequence[Prompt]) -> list[PrefixTree]: ...

    def decode_step(self, trees: Sequence[PrefixTree]) -> None: ...

    def logits(self, states: Tensor) -> Tensor: ...


@dataclass
class _Sample:
    gap_index: int
    number: int
    generation: Generation[str]
    output: Tokens


@torch.inference_mode()
def fill_gaps(model: EventGenerator, gaps: Sequence[Gap], sampling: Sampling) -> list[list[str]]:
    """For each gap, the text of each sample."""
    prompts = [model.prompt(gap) for gap in gaps]
    lengths = [len(prompt.prefix) + len(prompt.source) for prompt in prompts]
    texts = [[""] * sampling.samples for _ in gaps]
    queue = deque((i, number) for i in range(len(gaps)) for number in range(sampling.samples))
    active: list[_Sample] = []
    trees: dict[int, PrefixTree] = {}
    while queue or active:
        # Refill the batch as samples end: a step over few costs a CPU nearly as much.
        while queue and len(active) < _SAMPLES_PER_STEP:
            needed = {queue[0][0], *(sample.gap_index for sample in active)}
            if len(needed) > 1 and sum(lengths[i] for i in needed) > _PROMPT_TOKENS_PER_STEP:
                break
            i, number = queue.popleft()
            generation = model.sample_event(prompts[i].prefix, _sampler(gaps[i], sampling, number))
            active.append(_Sample(i, number, generation, next(generation)))
        active_gaps = dict.fromkeys(sample.gap_index for sample in active)
        if new_gaps := [i for i in active_gaps if i not in trees]:
            trees |= zip(new_gaps, model.prefill([prompts[i] for i in new_gaps]), strict=True)
        trees = {i: trees[i] for i in active_gaps}
        unfinished = []
        for sample, logits in zip(active, _next_logits(model, trees, active), strict=True):
            try:
                sample.output = sample.generation.send(logits.copy())
                unfinished.append(sample)
            except StopIteration as end:
                texts[sample.gap_index][sample.number] = " ".join(end.value.split())
        active = unfinished
    return texts


def _next_logits(
    model: EventGenerator, trees: dict[int, PrefixTree], samples: Sequence[_Sample]
) -> NDArray[np.float32]:
    rows = [
        (sample.gap_index, trees[sample.gap_index].add(sample.output)[-1]) for sample in samples
    ]
    model.decode_step(list(trees.values()))
    states = torch.stack([trees[gap_index].states[row] for gap_index, row in rows])
    return model.logits(states).float().cpu().numpy()


def _sampler(gap: Gap, sampling: Sampling, number: int) -> Sampler:
    """Give each sample its own random stream, so that asking for more keeps the first."""
    key = [sampling.seed, number, gap.place, [event.text for event in gap.events]]
    seed = int.from_bytes(hashlib.sha256(json.dumps(key, default=int).encode()).digest())
    return Sampler(banned_words(gap.events), sampling.top_p, np.random.default_rng(seed))
