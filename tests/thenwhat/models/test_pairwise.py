"""Ordering from each pair's log-odds, and calibrating them."""

from itertools import pairwise, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenwhat.models.calibration import calibration_scale
from thenwhat.models.pairwise import (
    constrained_ordering,
    from_scores,
    locally_best_order,
    ranking_of,
)
from thenwhat.protocols import Ordering


def pairs_right(log_odds, order):
    return np.triu(1 / (1 + np.exp(-log_odds[np.ix_(order, order)])), 1).sum()


@given(st.lists(st.floats(-1e4, 1e4), max_size=8))
def test_one_score_an_event_gives_the_sorted_order(scores):
    ranking = ranking_of(from_scores(np.array(scores)))
    assert [scores[i] for i in ranking.order] == pytest.approx(sorted(scores)[::-1], abs=1e-6)
    assert len(ranking.confidences) == len(scores[1:])


@pytest.mark.parametrize("seed", range(20))
def test_moving_no_one_event_puts_more_pairs_right_even_with_cycles(seed):
    table = np.random.default_rng(seed).normal(0, 2, (count := 2 + seed % 9, count))
    log_odds = table - table.T
    ranking = ranking_of(log_odds)
    assert sorted(ranking.order) == list(range(count))
    assert all(0.5 <= confidence <= 1 for confidence in ranking.confidences)
    for source, target in permutations(range(count), 2):
        moved = ranking.order.copy()
        moved.insert(target, moved.pop(source))
        assert pairs_right(log_odds, moved) <= pairs_right(log_odds, ranking.order) + 1e-9


@pytest.mark.parametrize("seed", range(20))
def test_stated_pairs_hold_and_the_other_neighbours_keep_the_models_own_confidence(seed):
    rng = np.random.default_rng(seed)
    table = rng.normal(0, 3, (count := 2 + seed % 9, count))
    log_odds, precedence = table - table.T, np.triu(rng.random((count, count)) < 0.3, 1)
    result = constrained_ordering(Ordering(list(range(count))), log_odds, precedence)
    assert sorted(result.order) == list(range(count))
    assert not np.tril(precedence[np.ix_(result.order, result.order)]).any()
    for pair, confidence in zip(pairwise(result.order), result.confidences, strict=True):
        expected = 1 if precedence[pair] else 1 / (1 + np.exp(-log_odds[pair]))
        assert confidence == pytest.approx(expected, abs=1e-4) and confidence >= 0.5


def test_a_model_that_has_diverged_still_gives_an_order():
    assert sorted(locally_best_order(np.full((3, 3), np.nan))) == [0, 1, 2]


def test_calibration_finds_how_much_too_sure_a_ranker_is():
    rng = np.random.default_rng(0)
    leads = rng.normal(0, 2, 4000)
    is_first = rng.random(len(leads)) < 1 / (1 + np.exp(-leads))
    chains = [
        from_scores(np.array([3 * lead, 0])[:: 1 if first else -1])
        for lead, first in zip(leads, is_first, strict=True)
    ]
    assert calibration_scale(chains) == pytest.approx(1 / 3, abs=0.03)
    assert calibration_scale(chains[:10]) == 1


def test_a_few_right_answers_do_not_make_a_ranker_surer():
    right = from_scores(np.array([1.0, 0]))
    assert calibration_scale([right] * 200) == pytest.approx(1, abs=1e-3)
    assert calibration_scale([right] * 2000) > 2
