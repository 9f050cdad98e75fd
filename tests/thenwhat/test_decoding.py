"""Every search and score, against plain forward passes of transformers' model."""

import itertools
import random

import pytest
import torch

import thenwhat
from tests.helpers import stock_logits
from thenwhat import Event, InputError
from thenwhat.benchmarks.ordering import answers
from thenwhat.metrics import rouge_l
from thenwhat.models import DECODINGS, questions, searches
from thenwhat.models.by_pairs import ByPairs
from thenwhat.models.event_tokens import Written
from thenwhat.models.generation import Generating, align
from thenwhat.models.scoring import score_insertions, score_orders
from thenwhat.models.temporalbart import TemporalBart, load_parts

TEXTS = ("Al ate it", "Bo ran", "Cy hid a pen", "I sat", "Bo ran on", "Di ate")
EVENTS = [Event(text.split()[1], text) for text in TEXTS]


@pytest.fixture(scope="module", params=[True, False], ids=["indexed", "plain"])
def parts(request, tiny_model):
    return sharpened(load_parts(tiny_model, request.param))


@pytest.fixture(scope="module")
def indexed(tiny_model):
    return sharpened(load_parts(tiny_model, True))


def sharpened(parts):
    """A random model's scores would hardly depend on the order."""
    parts.bart.requires_grad_(False)
    parts.bart.model.decoder.embed_positions.weight *= 3
    parts.bart.final_logits_bias.normal_(generator=torch.Generator().manual_seed(0))
    return parts


def naive(bart, spelt, order):
    """The log-probabilities of the whole vocabulary, and the token, at each place of the output."""
    output = [*spelt.output(order), spelt.last]
    return [
        *zip(stock_logits(bart, spelt.source, output).log_softmax(-1), output[1:], strict=True)
    ][1:]


def naive_score(bart, spelt, order, only=None):
    scored = naive(bart, spelt, order)
    return sum(row[token].item() for row, token in scored if only is None or token in only)


@pytest.mark.parametrize("tokens_a_pass", [1, 40, 512])
def test_orders_get_their_naive_scores(parts, tokens_a_pass, monkeypatch):
    monkeypatch.setattr(questions, "_NEW_TOKENS_PER_TREE", tokens_a_pass)
    events, orders = EVENTS[1:5], [*itertools.permutations(range(4))]
    random.Random(0).shuffle(orders)
    spelt, found = parts.tokens.spell(events), score_orders(parts, events, orders)
    expected = [naive_score(parts.bart, spelt, order) for order in orders]
    assert [score.log_probability for score in found] == pytest.approx(expected, abs=1e-4)
    assert {score.tokens for score in found} == {sum(map(len, spelt.segments)) + 1}


def test_tags_alone_get_their_naive_scores(parts):
    events, orders = EVENTS[:3], [*itertools.permutations(range(3))]
    if not parts.tokens.indexed:
        with pytest.raises(InputError, match="Only the indexed model"):
            score_orders(parts, events, orders, tags_only=True)
        return
    spelt, tags = parts.tokens.spell(events), [parts.tokens.tag(at) for at in range(3)]
    expected = [
        (pytest.approx(naive_score(parts.bart, spelt, o, tags), abs=1e-4), 3) for o in orders
    ]
    assert score_orders(parts, events, orders, tags_only=True) == expected


def test_insertions_get_their_naive_scores(parts):
    spelt = parts.tokens.spell(EVENTS[:2], [EVENTS[2]])
    assert spelt.source == parts.tokens.source(EVENTS[:2])
    expected = [naive_score(parts.bart, spelt, o) for o in ([2, 0, 1], [0, 2, 1], [0, 1, 2])]
    found = score_insertions(parts, EVENTS[:2], EVENTS[2])
    assert [score.log_probability for score in found] == pytest.approx(expected, abs=1e-4)


def test_the_input_and_each_prefix_are_computed_once(indexed):
    model, rows = indexed.bart.model, {"encoder": [], "decoder": []}
    hooks = [
        getattr(model, side)
        .layers[0]
        .fc1.register_forward_hook(lambda _, given, __, seen=seen: seen.append(len(given[0])))
        for side, seen in rows.items()
    ]
    orders = [*itertools.permutations(range(4))]
    score_orders(indexed, EVENTS[:4], orders)
    for hook in hooks:
        hook.remove()
    spelt = indexed.tokens.spell(EVENTS[:4])
    prefixes = {(o := spelt.output(order))[:end] for order in orders for end in range(1, 99)}
    assert len(o) < 99
    assert (rows["encoder"], sum(rows["decoder"])) == ([len(spelt.source)], len(prefixes))


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_the_exact_search_equals_brute_force(parts, count):
    events = random.Random(count).sample(EVENTS, count)
    spelt = parts.tokens.spell(events)
    orders = itertools.permutations(range(count))
    best = max(orders, key=lambda order: naive_score(parts.bart, spelt, order))
    assert TemporalBart(parts, searches.exactly, beams=1).order(events).order == [*best]


def test_a_wide_search_by_choices_equals_brute_force(parts):
    events = [EVENTS[at] for at in (0, 1, 4, 5)]  # two share a verb, and two nearly all
    spelt = parts.tokens.spell(events)

    def constrained(order):
        """Each token against those that some permutation has after the same prefix."""
        output, total = outputs[order], 0.0
        for at, (row, token) in enumerate(naive(parts.bart, spelt, order)[:-1], start=2):
            allowed = {other[at] for other in outputs.values() if other[:at] == output[:at]}
            total += (row[token] - row[[*allowed]].logsumexp(0)).item()
        return total

    outputs = {order: spelt.output(order) for order in itertools.permutations(range(4))}
    best = max(outputs, key=constrained)
    [found] = questions.run_searches(parts.bart, [(spelt.source, searches.by_choices(spelt, 24))])
    assert found == (best, pytest.approx(constrained(best), abs=1e-4))


def test_pairs_follow_the_stock_tag_probabilities_whatever_the_input_order(indexed):
    def log_odds(first, second):
        [(row, _), *_] = naive(indexed.bart, indexed.tokens.spell([first, second]), [0, 1])
        return row[indexed.tokens.tag(0)] - row[indexed.tokens.tag(1)]

    def leads(event):
        return sum(((log_odds(event, o) - log_odds(o, event)) / 2).sigmoid() for o in EVENTS[:4])

    expected = sorted(EVENTS[:4], key=leads, reverse=True)
    for shuffled in itertools.permutations(EVENTS[:4]):
        assert [shuffled[at] for at in ByPairs(indexed).order(shuffled).order] == expected


@pytest.mark.parametrize("decoding", [one for one in DECODINGS if one != "generate"])
def test_a_batch_gives_each_list_its_own_answer(tiny_model, decoding):
    model, chance = thenwhat.load(tiny_model, decoding=decoding), random.Random(0)
    batch = [chance.sample(EVENTS, count) for count in (4, 0, 2, 3, 1, 4)]
    assert model.order_many(batch) == [model.order(events) for events in batch]
    assert model.order_many([]) == []


def test_repeated_events_give_a_permutation(parts):
    for search in (searches.by_choices, searches.by_text, searches.exactly):
        for events in ([EVENTS[0]] * 3, [EVENTS[0], EVENTS[1], EVENTS[0]]):
            assert sorted(TemporalBart(parts, search, 2).order(events).order) == [0, 1, 2]


@pytest.mark.parametrize(
    ("first", "second", "f1"),
    [("a b c d", "a c e d f", 2 * 3 / 9), ("a b", "b a", 0.5), ("a", "b", 0), ("", "", 0)],
)
def test_rouge_l(first, second, f1):
    assert rouge_l(first.split(), second.split()) == pytest.approx(f1)


def test_an_output_is_read_back_however_ill_formed(indexed):
    tokens = indexed.tokens
    spelt = tokens.spell(EVENTS[:2], [EVENTS[2]])
    stray, bare = spelt.segments[0][-2:], [tokens.tag(7), *spelt.segments[0][-3:]]
    output = [*spelt.opening, *stray, *spelt.output([1, 2])[2:], *bare, spelt.last, *bare]
    assert tokens.read(output) == [(1, EVENTS[1]), (None, EVENTS[2]), (7, Event("", "it"))]


def test_alignment_is_the_best_matching_and_not_the_greedy_one():
    written = [Written(None, Event("ran", "Bo ran off")), Written(None, EVENTS[1])]
    invented = Written(None, Event("flew", "Ed flew"))
    ordering = align([EVENTS[1], EVENTS[3], EVENTS[4]], [invented, *written])
    assert (ordering.order, ordering.omitted) == ([2, 0, 1], 1)


def test_an_event_that_generation_leaves_out_is_wrong_in_all_its_pairs(indexed, monkeypatch):
    model, spelt = Generating(indexed, 4), indexed.tokens.spell(EVENTS[:3])
    monkeypatch.setattr(model, "generate", lambda _: [spelt.output([0, 1])])
    events = [{"predicate": event.predicate, "text": event.text} for event in EVENTS[:3]]
    assert answers(model, [{"events": events, "shown": [0, 1, 2]}]) == [([0, 1, 2], [0, 1], 1 / 3)]
