from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thenwhat.models.bert_baselines.ilp import best_order, by_enumeration, by_ilp


def total(scores, order):
    return sum(scores[first, second] for first, second in combinations(order, 2))


def best_total(scores):
    """By the best way to arrange each subset, which shares nothing with either route."""
    count, best = len(scores), {(): 0.0}
    for size in range(1, count + 1):
        for some in combinations(range(count), size):
            rests = {last: tuple(item for item in some if item != last) for last in some}
            best[some] = max(best[rest] + scores[[*rest], i].sum() for i, rest in rests.items())
    return best[tuple(range(count))]


@settings(max_examples=20)
@given(st.integers(3, 6), st.integers(0, 2**32), st.sampled_from([1e-9, 1, 1e9]), st.booleans())
def test_both_routes_find_what_brute_force_does(count, seed, scale, with_ties):
    scores = np.random.default_rng(seed).normal(size=(count, count))
    scores = scale * (scores.round() if with_ties else scores)
    best = max(total(scores, order) for order in permutations(range(count)))
    for route in (by_ilp, by_enumeration):
        assert sorted(order := route(scores)) == [*range(count)]
        assert total(scores, order) == pytest.approx(best, rel=0, abs=1e-9 * scale)


@pytest.mark.parametrize("count", [0, 1, 2, 7, 8, 10])
def test_lists_on_both_sides_of_the_switch(count, capfd):
    scores = np.random.default_rng(count).normal(size=(count, count))
    assert total(scores, best_order(scores)) == pytest.approx(best_total(scores))
    assert capfd.readouterr().out == ""


def test_a_cycle_is_broken_at_its_weakest_link():
    scores = np.zeros((3, 3))
    scores[0, 1], scores[1, 2], scores[2, 0] = 3, 1, 2
    assert by_ilp(scores) == by_enumeration(scores) == [2, 0, 1]


def test_thirty_events_that_agree_but_for_one_pair():
    truth = np.random.default_rng(0).permutation(30)
    places = truth.argsort()
    scores = (places[:, None] < places).astype(float)
    scores[truth[-1], truth[0]] = 5
    assert best_order(scores) == truth.tolist()


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_scores_that_say_nothing_still_give_an_order(value):
    assert sorted(best_order(np.full((9, 9), value))) == [*range(9)]
