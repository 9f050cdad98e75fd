"""Every search and score, against plain forward passes of transformers' model."""

import itertools
import math
import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import thenwhat
from tests.helpers import stock_logits
from thenwhat import Event, InputError
from thenwhat.benchmarks.tasks import answers
from thenwhat.metrics import rouge_l
from thenwhat.models import DECODINGS
from thenwhat.models.temporalbart import generate, scoring
from thenwhat.models.temporalbart.generate import align
from thenwhat.models.temporalbart.loading import load_bart
from thenwhat.models.temporalbart.model import TemporalBart
from thenwhat.models.temporalbart.network import Bart, float_linear
from thenwhat.models.temporalbart.pairs import plackett_luce_top
from thenwhat.models.temporalbart.scoring import score_insertions, score_orders
from thenwhat.models.temporalbart.search import by_choices
from thenwhat.models.temporalbart.tokenization import GeneratedEvent

TEXTS = ("Al ate it", "Bo ran", "Cy hid a pen", "I sat", "Bo ran on", "Di ate")
EVENTS = [Event(text.split()[1], text) for text in TEXTS]


@pytest.fixture(scope="module", params=[True, False], ids=["indexed", "plain"])
def loaded(request, tiny_model):
    return sharpened(load_bart(tiny_model, request.param))


@pytest.fixture(scope="module")
def indexed(tiny_model):
    return sharpened(load_bart(tiny_model, True))


def sharpened(loaded):
    """A random model's scores would hardly depend on the order."""
    loaded.bart.in_transformers.requires_grad_(False)
    loaded.bart.weights["model.decoder.embed_positions.weight"] *= 3
    loaded.bart.head_bias.normal_(generator=torch.Generator().manual_seed(0))
    return loaded


def naive(bart, encoding, order):
    """The log-probabilities of the whole vocabulary, and the token, at each place of the output."""
    output = [*encoding.output(order), encoding.eos_id]
    logits = stock_logits(bart.in_transformers, encoding.source, output)
    return list(zip(logits.log_softmax(-1), output[1:], strict=True))[1:]


def naive_score(bart, encoding, order, only=None):
    scored = naive(bart, encoding, order)
    return sum(row[token].item() for row, token in scored if only is None or token in only)


@pytest.mark.parametrize("tokens_a_pass", [1, 40, 512])
def test_orders_get_their_naive_scores(loaded, tokens_a_pass, monkeypatch):
    monkeypatch.setattr(scoring, "_NEW_TOKENS_PER_TREE", tokens_a_pass)
    events, orders = EVENTS[1:5], [*itertools.permutations(range(4))]
    random.Random(0).shuffle(orders)
    encoding, results = loaded.tokenizer.encode(events), score_orders(loaded, events, orders)
    expected = [naive_score(loaded.bart, encoding, order) for order in orders]
    assert [score.log_probability for score in results] == pytest.approx(expected, abs=1e-4)
    assert {score.tokens for score in results} == {sum(map(len, encoding.segments)) + 1}


def test_tags_alone_get_their_naive_scores(loaded):
    events, orders = EVENTS[:3], [*itertools.permutations(range(3))]
    if not loaded.tokenizer.indexed:
        with pytest.raises(InputError, match="Only the indexed model"):
            score_orders(loaded, events, orders, tags_only=True)
        return
    encoding, tags = loaded.tokenizer.encode(events), [loaded.tokenizer.tag(i) for i in range(3)]
    expected = [
        (pytest.approx(naive_score(loaded.bart, encoding, o, tags), abs=1e-4), 3) for o in orders
    ]
    assert score_orders(loaded, events, orders, tags_only=True) == expected


def test_insertions_get_their_naive_scores(loaded):
    encoding = loaded.tokenizer.encode(EVENTS[:2], [EVENTS[2]])
    assert encoding.source == loaded.tokenizer.source(EVENTS[:2])
    expected = [naive_score(loaded.bart, encoding, o) for o in ([2, 0, 1], [0, 2, 1], [0, 1, 2])]
    _, results = score_insertions(loaded, [(EVENTS[3:], EVENTS[0]), (EVENTS[:2], EVENTS[2])])
    assert [score.log_probability for score in results] == pytest.approx(expected, abs=1e-4)


def test_the_input_and_each_prefix_are_computed_once(indexed):
    weights, rows = indexed.bart.weights, {"encoder": [], "decoder": []}
    counted = {id(weights[f"model.{side}.layers.0.fc1.weight"]): rows[side] for side in rows}

    def counting_linear(layer_weights, biases):
        def layer(inputs):
            counted.get(id(layer_weights[0]), []).append(len(inputs))
            return float_linear(layer_weights, biases)(inputs)

        return layer

    orders = list(itertools.permutations(range(4)))
    counting = indexed._replace(bart=Bart(indexed.bart.config, weights, counting_linear))
    score_orders(counting, EVENTS[:4], orders)
    encoding = indexed.tokenizer.encode(EVENTS[:4])
    prefixes = {(o := encoding.output(order))[:end] for order in orders for end in range(1, 99)}
    assert len(o) < 99
    assert (rows["encoder"], sum(rows["decoder"])) == ([len(encoding.source)], len(prefixes))


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_the_exact_search_equals_brute_force(loaded, count):
    events = random.Random(count).sample(EVENTS, count)
    encoding = loaded.tokenizer.encode(events)
    orders = itertools.permutations(range(count))
    best = sorted((naive_score(loaded.bart, encoding, order), [*order]) for order in orders)[::-1]
    model = TemporalBart(loaded, "exact", beams=1)
    assert model.order(events).order == best[0][1]
    assert scored(model, events, 3) == nearly(best[:3])


def scored(model, events, count):
    return [(results.score, results.order) for results in model.best_orders([events], count)[0]]


def nearly(pairs):
    return [(pytest.approx(score, abs=1e-4), order) for score, order in pairs]


def test_a_wide_search_by_tags_equals_brute_force(indexed):
    encoding, tags = indexed.tokenizer.encode(EVENTS[:4]), [*map(indexed.tokenizer.tag, range(4))]
    orders = itertools.permutations(range(4))
    best = sorted((naive_score(indexed.bart, encoding, order, tags), [*order]) for order in orders)
    model = TemporalBart(indexed, "tags", 24)
    assert scored(model, EVENTS[:4], 3) == nearly(best[::-1][:3])
    for results in model.best_orders([EVENTS[:4]], 3)[0]:
        assert results.tags_score == pytest.approx(results.score, abs=1e-4)


@given(st.lists(st.floats(0.01, 5), max_size=5), st.integers(1, 130))
def test_the_likeliest_orders_by_strength_equal_brute_force(strengths, count):
    def probability(order):
        own = [strengths[i] for i in order]
        return math.prod(item / sum(own[i:]) for i, item in enumerate(own))

    every = sorted(map(probability, itertools.permutations(range(len(strengths)))), reverse=True)
    results = plackett_luce_top(strengths, count)
    assert [math.exp(item.score) for item in results] == pytest.approx(every[:count])
    assert [probability(item.order) for item in results] == pytest.approx(every[:count])
    assert len({(*item.order,) for item in results}) == len(results)


def test_a_wide_search_by_choices_equals_brute_force(loaded):
    events = [EVENTS[i] for i in (0, 1, 4, 5)]  # two share a verb, and two nearly all
    encoding = loaded.tokenizer.encode(events)

    def constrained(order):
        """Each token against those that some permutation has after the same prefix."""
        output, total = outputs[order], 0.0
        for i, (row, token) in enumerate(naive(loaded.bart, encoding, order)[:-1], start=2):
            allowed = {other[i] for other in outputs.values() if other[:i] == output[:i]}
            total += (row[token] - row[[*allowed]].logsumexp(0)).item()
        return total

    outputs = {order: encoding.output(order) for order in itertools.permutations(range(4))}
    best = sorted(((constrained(order), [*order]) for order in outputs), reverse=True)
    for count in (1, 3):
        assert scored(TemporalBart(loaded, "choices", 24), events, count) == nearly(best[:count])


@pytest.mark.parametrize(
    ("count", "max_odds", "kept"), [(1, math.inf, 3), (1, 3, 2), (1, 1, 1), (2, 3, 3)]
)
def test_a_search_by_choices_prunes_unlikely_beams(indexed, count, max_odds, kept):
    search = by_choices(indexed.tokenizer.encode(EVENTS[:4]), 4, count, max_odds)
    next(search)
    requests = search.send([math.log(p) for p in (0.59, 0.25, 0.15, 0.01)])
    assert len(requests) == 3 * kept  # each goes on with the other three events


def test_pairs_follow_the_stock_tag_probabilities_whatever_the_input_order(indexed):
    def log_odds(first, second):
        [(row, _), *_] = naive(indexed.bart, indexed.tokenizer.encode([first, second]), [0, 1])
        return row[indexed.tokenizer.tag(0)] - row[indexed.tokenizer.tag(1)]

    def leads(event):
        return sum(((log_odds(event, o) - log_odds(o, event)) / 2).sigmoid() for o in EVENTS[:4])

    expected = sorted(EVENTS[:4], key=leads, reverse=True)
    for shuffled in itertools.permutations(EVENTS[:4]):
        assert [
            shuffled[i] for i in TemporalBart(indexed, "pairs", 4).order(shuffled).order
        ] == expected


@pytest.mark.parametrize("decoding", [item for item in DECODINGS if item != "generate"])
def test_a_batch_gives_each_list_its_own_answer(tiny_model, decoding):
    model, rng = thenwhat.load(tiny_model, decoding=decoding), random.Random(0)
    batch = [rng.sample(EVENTS, count) for count in (4, 0, 2, 3, 1, 4)]
    assert model.order_many(batch) == [model.order(events) for events in batch]
    assert model.order_many([]) == []
    best = [ranked[0].order for ranked in model.rank_many(batch, top=1)]
    assert best == [item.order for item in model.order_many(batch)]
    assert [len(ranked) for ranked in model.rank_many(batch, top=7)] == [7, 1, 2, 6, 1, 7]


def test_repeated_events_give_a_permutation(loaded):
    for decoding in ("choices", "beam", "exact"):
        for events in ([EVENTS[0]] * 3, [EVENTS[0], EVENTS[1], EVENTS[0]]):
            assert sorted(TemporalBart(loaded, decoding, 2).order(events).order) == [0, 1, 2]


@pytest.mark.parametrize(
    ("first", "second", "f1"),
    [("a b c d", "a c e d f", 2 * 3 / 9), ("a b", "b a", 0.5), ("a", "b", 0), ("", "", 0)],
)
def test_rouge_l(first, second, f1):
    assert rouge_l(first.split(), second.split()) == pytest.approx(f1)


def test_an_output_is_read_back_however_ill_formed(indexed):
    tokens = indexed.tokenizer
    encoding = tokens.encode(EVENTS[:2], [EVENTS[2]])
    stray, bare = encoding.segments[0][-2:], [tokens.tag(7), *encoding.segments[0][-3:]]
    output = [*encoding.prefix, *stray, *encoding.output([1, 2])[2:], *bare, encoding.eos_id, *bare]
    assert tokens.decode(output) == [(1, EVENTS[1]), (None, EVENTS[2]), (7, Event("", "it"))]


def test_alignment_is_the_best_matching_and_not_the_greedy_one():
    written = [GeneratedEvent(None, Event("ran", "Bo ran off")), GeneratedEvent(None, EVENTS[1])]
    invented = GeneratedEvent(None, Event("flew", "Ed flew"))
    ordering = align([EVENTS[1], EVENTS[3], EVENTS[4]], [invented, *written])
    assert (ordering.order, ordering.omitted) == ([2, 0, 1], 1)


def test_an_event_that_generation_leaves_out_is_wrong_in_all_its_pairs(indexed, monkeypatch):
    model, encoding = TemporalBart(indexed, "generate", 4), indexed.tokenizer.encode(EVENTS[:3])
    monkeypatch.setattr(generate, "generate", lambda *_: [encoding.output([0, 1])])
    events = [{"predicate": event.predicate, "text": event.text} for event in EVENTS[:3]]
    assert answers(model, [{"events": events, "shown": [0, 1, 2]}]) == [([0, 1, 2], [0, 1], 1 / 3)]
