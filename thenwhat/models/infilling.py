"""TemporalBART writes an event that its input lacks (section 4 of the paper)."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from thenwhat.errors import InputError
from thenwhat.models import prefix_tree
from thenwhat.models.prefix_tree import PrefixTree
from thenwhat.models.protocols import Gap, Sampling
from thenwhat.models.sampler import Sampler, Tokens, Writing
from thenwhat.models.temporalbart import Parts
from thenwhat.models.writing import MOST_TOKENS, Prompt, fill_gaps

_MOST_PREDICATE_TOKENS = 16


def fill(parts: Parts, gaps: Sequence[Gap], sampling: Sampling) -> list[list[str]]:
    """For each gap, the text of each sample."""
    return fill_gaps(_BartWriter(parts), gaps, sampling)


class _BartWriter:
    def __init__(self, parts: Parts) -> None:
        self._bart: Any = parts.bart
        self._tokens = parts.tokens

    def prompt(self, gap: Gap) -> Prompt:
        """The input is every event, and the output so far those before the gap and a plain tag."""
        spelt = self._tokens.spell(gap.events)
        start = (*spelt.output(range(gap.place)), self._tokens.tag(None))
        if (needed := len(start) + _MOST_PREDICATE_TOKENS + 1 + MOST_TOKENS) > self._tokens.room:
            raise InputError(
                f"These events and a new one may take {needed} tokens, "
                f"and this model reads {self._tokens.room}."
            )
        return Prompt(start, spelt.source)

    def event(self, start: Tokens, sampler: Sampler) -> Writing[str]:
        of_predicate, of_text = self._tokens.vocabularies
        predicate = yield from sampler.write(start, of_predicate, _MOST_PREDICATE_TOKENS)
        start = (*start, *predicate, self._tokens.arguments)
        return of_text.spell((yield from sampler.write(start, of_text, MOST_TOKENS)))

    def plant(self, prompts: Sequence[Prompt]) -> list[PrefixTree]:
        return prefix_tree.plant(self._bart, [prompt.source for prompt in prompts])

    def grow(self, trees: Sequence[PrefixTree]) -> None:
        prefix_tree.grow(self._bart, trees)

    def logits(self, states: Tensor) -> Tensor:
        return self._bart.lm_head(states) + self._bart.final_logits_bias
