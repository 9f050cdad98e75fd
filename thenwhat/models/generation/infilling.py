"""Fill gaps with any model whose outputs grow as trees, many samples to a pass."""

import hashlib
import json
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from thenwhat.models.generation.prefix_tree import PrefixTree
from thenwhat.models.generation.sampling import Sampler, Tokens, Writing, banned_words
from thenwhat.protocols import Gap, Sampling

MOST_TOKENS = 64  # of a new event's text
_SAMPLES_PER_PASS = 48
_PROMPT_TOKENS_PER_PASS = 3072


class Prompt(NamedTuple):
    start: Tokens  # of the output
    source: Sequence[int] = ()  # for an encoder


class Writer(Protocol):
    def prompt(self, gap: Gap) -> Prompt:
        """Refuses a gap that leaves no room for a new event."""

    def event(self, start: Tokens, sampler: Sampler) -> Writing[str]: ...

    def plant(self, prompts: Sequence[Prompt]) -> list[PrefixTree]: ...

    def grow(self, trees: Sequence[PrefixTree]) -> None: ...

    def logits(self, states: Tensor) -> Tensor: ...


@dataclass
class _Sample:
    gap: int
    number: int
    writing: Writing[str]
    output: Tokens


@torch.inference_mode()
def fill_gaps(writer: Writer, gaps: Sequence[Gap], sampling: Sampling) -> list[list[str]]:
    prompts = [*map(writer.prompt, gaps)]
    sizes = [len(prompt.start) + len(prompt.source) for prompt in prompts]
    texts = [[""] * sampling.samples for _ in gaps]
    waiting = deque((at, number) for at in range(len(gaps)) for number in range(sampling.samples))
    active: list[_Sample] = []
    trees: dict[int, PrefixTree] = {}
    while waiting or active:
        # Others take the places of those that end: a pass over few costs a CPU nearly as much.
        while waiting and len(active) < _SAMPLES_PER_PASS:
            wanted = {waiting[0][0], *(sample.gap for sample in active)}
            if len(wanted) > 1 and sum(sizes[at] for at in wanted) > _PROMPT_TOKENS_PER_PASS:
                break
            at, number = waiting.popleft()
            writing = writer.event(prompts[at].start, _sampler(gaps[at], sampling, number))
            active.append(_Sample(at, number, writing, next(writing)))
        in_use = dict.fromkeys(sample.gap for sample in active)
        if new := [at for at in in_use if at not in trees]:
            trees |= zip(new, writer.plant([prompts[at] for at in new]), strict=True)
        trees = {at: trees[at] for at in in_use}
        rows = [(trees[one.gap], trees[one.gap].add(one.output)[-1]) for one in active]
        writer.grow([*trees.values()])
        states = torch.stack([tree.states[row] for tree, row in rows])
        logits = writer.logits(states).float().cpu().numpy()
        going_on = []
        for sample, own in zip(active, logits, strict=True):
            try:
                sample.output = sample.writing.send(own.copy())
                going_on.append(sample)
            except StopIteration as end:
                texts[sample.gap][sample.number] = " ".join(end.value.split())
        active = going_on
    return texts


def _sampler(gap: Gap, sampling: Sampling, number: int) -> Sampler:
    """Each sample has a stream of its own, so asking for more does not change the first."""
    asked = [sampling.seed, number, gap.place, [event.text for event in gap.events]]
    seed = int.from_bytes(hashlib.sha256(json.dumps(asked, default=int).encode()).digest())
    return Sampler(banned_words(gap.events), sampling.top_p, np.random.default_rng(seed))
