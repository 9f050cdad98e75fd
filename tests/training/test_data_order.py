from collections import Counter
from itertools import islice

from hypothesis import given
from hypothesis import strategies as st

from training.data import endless_batches


@given(st.lists(st.integers(1, 50), min_size=1, max_size=60), st.integers(1, 9), st.integers(0, 20))
def test_batches_are_full_and_resume_where_they_stopped(lengths, size, stopped_at):
    whole = list(islice(endless_batches(lengths, size, seed=3), 30))
    assert {len(batch) for batch in whole} == {size}
    assert (
        list(islice(endless_batches(lengths, size, 3, stopped_at), 30 - stopped_at))
        == whole[stopped_at:]
    )


def test_each_pass_sees_every_example_once():
    seen = Counter(
        i for batch in islice(endless_batches(range(400), 4, seed=0), 200) for i in batch
    )
    assert seen == dict.fromkeys(range(400), 2)
