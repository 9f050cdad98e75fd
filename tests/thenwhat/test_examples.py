from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenwhat.examples import distinct_shuffles


@given(st.integers(2, 9), st.text())
def test_shuffles_are_distinct_permutations(length, seed):
    first, second = distinct_shuffles(length, seed)
    assert first != second
    assert sorted(first) == sorted(second) == list(range(length))


def test_shuffles_are_uniform():
    orders = Counter(
        tuple(order) for seed in range(3000) for order in distinct_shuffles(3, str(seed))
    )
    assert list(orders.values()) == pytest.approx([1000] * 6, rel=0.1)
