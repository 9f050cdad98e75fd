from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenwhat import Event, InputError, Ordering
from thenwhat.timelines.types import Narrative
from thenwhat.timelines.windows import order_in_windows
from thenwhat.types import OrderingInput


def narrative_with_times(times):
    """A sentence for each event, whose verb is its time."""
    words = [f"{time:03}" for time in times]
    events = [Event(word, word, (), i, 5 * i, 5 * i + 3) for i, word in enumerate(words)]
    return Narrative(". ".join(words) + ".", [(e.start, e.end + 1) for e in events], events)


def knowing_the_times(refuses=lambda events: False):
    def order_many(batch, contexts):
        for events, context in zip(batch, contexts, strict=True):
            assert len(OrderingInput.of(events, context).trigger_spans) == len(events)
            if refuses(events):
                raise InputError("Too long.")
        return [Ordering(sorted(range(len(row)), key=lambda i: row[i].text)) for row in batch]

    return SimpleNamespace(reads_context=True, order_many=order_many)


@given(
    st.lists(st.integers(0, 99), unique=True, max_size=60), st.integers(2, 12), st.integers(1, 9)
)
def test_every_event_is_there_once_and_none_moves_past_its_window(times, window, most):
    model = knowing_the_times(lambda events: len(events) > most)
    timeline = order_in_windows(narrative_with_times(times), model, window)
    assert sorted(timeline.order) == list(range(len(times)))
    assert all(a - b < 2 * window for i, a in enumerate(timeline.order) for b in timeline.order[i:])
    if len(times) <= min(window, most):
        assert [times[i] for i in timeline.order] == sorted(times)
    if most == 1:
        assert timeline.order == list(range(len(times)))
        assert any("too long" in note for note in timeline.notes) == (len(times) > 1)


def test_a_flashback_in_a_long_text_is_put_right():
    times = [*range(20), 22, 23, 20, 21, *range(24, 40)]
    timeline = order_in_windows(narrative_with_times(times), knowing_the_times(), 8)
    assert [times[i] for i in timeline.order] == list(range(40))
    assert "in 9 overlapping windows" in timeline.notes[0]


@pytest.mark.parametrize("window", [2, 5, 8])
@pytest.mark.parametrize("i", range(15))
def test_two_neighbours_are_swapped_wherever_they_stand(window, i):
    times = [*range(i), i + 1, i, *range(i + 2, 16)]
    timeline = order_in_windows(narrative_with_times(times), knowing_the_times(), window)
    assert [times[event] for event in timeline.order] == list(range(16))
