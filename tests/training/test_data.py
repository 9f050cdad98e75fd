from collections import Counter
from itertools import islice

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from storage import schemas
from storage.store import Store
from training.data import Streamed


def numbered_files(store, sizes):
    """An example's `words` is its number."""
    numbers, event = iter(range(sum(sizes))), {"predicate": "ran", "text": "Al ran far " * 9}
    tables = (
        [{"events": [event], "shown": [0], "words": number} for number in islice(numbers, size)]
        for size in sizes
    )
    return [store.write_table(pa.Table.from_pylist(rows, schemas.EXAMPLES)) for rows in tables]


def numbers(data, size, steps, first_step=0, seed=0):
    batches = islice(data.batches(size, seed, first_step), steps)
    return [[example["words"] for example in batch] for batch in batches]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    store = Store(str(tmp_path_factory.mktemp("data")))
    return store, numbered_files(store, [1, 30, 2, 17] * 5)


@given(st.integers(1, 20), st.integers(1, 300), st.integers(1, 9), st.integers(0, 29))
def test_batches_are_full_and_resume_where_they_stopped(
    small, files, buffer_rows, size, stopped_at
):
    data = Streamed(small[0], small[1][:files], buffer_rows=buffer_rows)
    whole = numbers(data, size, 30)
    assert {len(batch) for batch in whole} == {size}
    assert numbers(data, size, 30 - stopped_at, stopped_at) == whole[stopped_at:]


def test_each_pass_has_every_example_once_and_in_a_new_order(store):
    data = Streamed(store, numbered_files(store, [5000, 700, 1] + [9] * 20), buffer_rows=2000)
    seen = [number for [number] in numbers(data, 1, 2 * 5881)]
    assert Counter(seen[:5881]) == Counter(seen[5881:]) == Counter(range(5881))
    assert seen[:5881] != seen[5881:]
    assert numbers(data, 4, 3) != numbers(data, 4, 3, seed=1)


def test_a_thousand_times_the_examples_take_no_more_memory(store):
    files = numbered_files(store, [2000])

    def held(copies):
        before = pa.total_allocated_bytes()
        batches = Streamed(store, files * copies, buffer_rows=2000).batches(500, 0, 0)
        return max(pa.total_allocated_bytes() for _ in islice(batches, 10)) - before

    assert 0 < held(1000) <= 1.05 * held(1)
