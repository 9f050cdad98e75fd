import pytest

from thenwhat.metrics import bootstrap_mean, pairwise_accuracy


@pytest.mark.parametrize(
    ("predicted", "expected"), [([2, 0, 1], 1), ([1, 0, 2], 0), ([0, 2, 1], 2 / 3), ([2, 1], 1 / 3)]
)
def test_pairwise_accuracy(predicted, expected):
    assert pairwise_accuracy([2, 0, 1], predicted) == pytest.approx(expected)


@pytest.mark.parametrize("stories", [1, 2, 9])
def test_a_few_stories_that_agree_give_no_narrow_interval(stories):
    names = [str(number) for number in range(stories)]
    wrong, right = (bootstrap_mean([value] * stories, names) for value in (0, 1))
    assert wrong.low == pytest.approx(0) and wrong.high > 0.29
    assert right.high == pytest.approx(1) and right.low < 0.71


def test_the_bootstrap_resamples_stories_not_rows():
    values, stories = [0, 100] * 50, [str(number) for number in range(100)]
    once = bootstrap_mean(values, stories)
    assert once == pytest.approx((50, 50 - 1.96 * 5, 50 + 1.96 * 5), abs=1.1)
    assert bootstrap_mean(values * 10, stories * 10) == pytest.approx(once)
