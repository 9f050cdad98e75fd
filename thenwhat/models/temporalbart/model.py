"""TemporalBART for inference: it orders, ranks orders, inserts and infills."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

from torch import Tensor

from thenwhat.errors import InputError
from thenwhat.models.generation.infilling import MAX_NEW_TOKENS, Prompt, fill_gaps
from thenwhat.models.generation.prefix_tree import PrefixTree
from thenwhat.models.generation.sampling import Generation, Sampler, Tokens
from thenwhat.models.inputs import as_events
from thenwhat.models.temporalbart import scoring, search
from thenwhat.models.temporalbart.loading import gains_from_int8, quantized
from thenwhat.models.temporalbart.pairs import order_by_pairs
from thenwhat.models.temporalbart.scoring import LoadedBart
from thenwhat.nn.tokenizers import check_length
from thenwhat.protocols import Gap, Orderer, Ordering, Sampling, ScoredOrder
from thenwhat.types import Event

_MAX_PREDICATE_TOKENS = 16
# The others sum the rounding errors of many tokens, or are there to reproduce the paper.
_INT8_DECODINGS = ("pairs", "choices")
_SEARCHES: dict[str, search.OrderSearch] = {
    "choices": search.by_choices,
    "tags": search.by_tags,
    "beam": search.by_text,
    "exact": search.exactly,
}
# On proScript and everyday stories, this pruning spares a fifth of the tokens, and changes far
# fewer orders than int8 does.
_INT8_SEARCHES = _SEARCHES | {"choices": partial(search.by_choices, max_odds=3)}


class TemporalBart(Orderer):
    """With `quantize`, it orders in int8 where that is faster. All else stays in fp32."""

    def __init__(
        self, model: LoadedBart, decoding: str, beams: int, quantize: bool = False
    ) -> None:
        if decoding == "tags" and not model.tokenizer.indexed:
            raise InputError(
                "The decoding tags needs an indexed model, whose tags tell events apart."
            )
        if decoding == "pairs" and not model.tokenizer.indexed:
            decoding = "beam"
        self._model, self._decoding, self._beams = model, decoding, beams
        self._is_int8 = quantize and decoding in _INT8_DECODINGS and gains_from_int8(model.bart)

    def order_many(self, batch: Sequence[Sequence[str | Event]]) -> list[Ordering]:
        event_lists = [as_events(events) for events in batch]
        if self._decoding == "generate":
            # Imported late, since it loads transformers and SciPy.
            from thenwhat.models.temporalbart.generate import order_by_generating

            return order_by_generating(self._model, event_lists, self._beams)
        return [Ordering(best.order) for [best] in self._search(event_lists, 1)]

    def best_orders(self, batch: Sequence[Sequence[Event]], count: int) -> list[list[ScoredOrder]]:
        if self._decoding == "generate":
            raise InputError("The decoding generate gives one order only: choose another.")
        results = self._search(batch, count)
        if not self._model.tokenizer.indexed:
            return results
        return [self._with_tag_scores(*pair) for pair in zip(batch, results, strict=True)]

    def place_scores(self, batch: Sequence[tuple[Sequence[Event], Event]]) -> list[list[float]]:
        # Every place has as many tokens, so the totals rank them as the paper's means do.
        scores = scoring.score_insertions(self._model, batch)
        return [[score.log_probability for score in places] for places in scores]

    def fill(self, gaps: Sequence[Gap], sampling: Sampling) -> list[list[str]]:
        return fill_gaps(_BartGenerator(self._model), gaps, sampling)

    @cached_property
    def _search_model(self) -> LoadedBart:
        return quantized(self._model) if self._is_int8 else self._model

    def _search(self, batch: Sequence[Sequence[Event]], count: int) -> list[list[ScoredOrder]]:
        if self._decoding == "pairs":
            return order_by_pairs(self._search_model, batch, count)
        order_search = (_INT8_SEARCHES if self._is_int8 else _SEARCHES)[self._decoding]
        width = max(self._beams, count)
        return search.search_orders(self._search_model, batch, order_search, width, count)

    def _with_tag_scores(
        self, events: Sequence[Event], best: list[ScoredOrder]
    ) -> list[ScoredOrder]:
        orders = [scored.order for scored in best]
        scores = scoring.score_orders(self._model, events, orders, tags_only=True)
        return [
            replace(scored, tags_score=score.log_probability)
            for scored, score in zip(best, scores, strict=True)
        ]


class _BartGenerator:
    """Generates an event that the input lacks (section 4 of the paper)."""

    def __init__(self, model: LoadedBart) -> None:
        self._bart, self._tokenizer = model

    def prompt(self, gap: Gap) -> Prompt:
        """The input is every event, and the output so far those before the gap and a plain tag."""
        encoding = self._tokenizer.encode(gap.events)
        prefix = (*encoding.output(range(gap.place)), self._tokenizer.tag(None))
        length = len(prefix) + _MAX_PREDICATE_TOKENS + 1 + MAX_NEW_TOKENS
        check_length(length, self._tokenizer.max_length, "These events and a new one may")
        return Prompt(prefix, encoding.source)

    def sample_event(self, prefix: Tokens, sampler: Sampler) -> Generation[str]:
        predicate_vocabulary, text_vocabulary = self._tokenizer.vocabularies
        predicate = yield from sampler.generate(prefix, predicate_vocabulary, _MAX_PREDICATE_TOKENS)
        prefix = (*prefix, *predicate, self._tokenizer.arguments_id)
        text = yield from sampler.generate(prefix, text_vocabulary, MAX_NEW_TOKENS)
        return text_vocabulary.decode(text)

    def prefill(self, prompts: Sequence[Prompt]) -> list[PrefixTree]:
        return self._bart.prefill([prompt.source for prompt in prompts])

    def decode_step(self, trees: Sequence[PrefixTree]) -> None:
        self._bart.decode_step(trees)

    def logits(self, states: Tensor) -> Tensor:
        return self._bart.logits(states)
