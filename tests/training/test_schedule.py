from collections import Counter
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenwhat.nn.train_config import LoopConfig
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
        at for batch in islice(endless_batches(range(400), 4, seed=0), 200) for at in batch
    )
    assert seen == dict.fromkeys(range(400), 2)


def test_the_rate_warms_up_and_decays():
    config = LoopConfig(steps=6, batch_size=1, learning_rate=1, warmup_steps=2)
    assert [config.rate_at(step) for step in range(6)] == [0.5, 1, 1, 0.75, 0.5, 0.25]
    assert config.model_copy(update={"decay_steps": 12}).rate_at(5) == pytest.approx(0.7)
