from graphlib import CycleError, TopologicalSorter

from hypothesis import given
from hypothesis import strategies as st

from thenwhat.timelines.solving import ConstrainedOrder


def has_cycle(edges):
    sorter = TopologicalSorter()
    for earlier, later in edges:
        sorter.add(later, earlier)
    try:
        sorter.prepare()
    except CycleError:
        return True
    return False


@given(st.permutations(range(7)), st.lists(st.tuples(st.permutations(range(7)), st.booleans())))
def test_a_constraint_holds_unless_it_contradicts_earlier_ones(start, constraints):
    graph, kept = ConstrainedOrder(start), []
    for (earlier, later, *_), move_earlier in constraints:
        is_possible = not has_cycle([*kept, (earlier, later)])
        assert graph.add(earlier, later, move_earlier) == is_possible
        if is_possible:
            kept.append((earlier, later))
    assert sorted(graph.order) == list(range(7))
    assert all(graph.order.index(earlier) < graph.order.index(later) for earlier, later in kept)


def test_only_the_chosen_node_moves():
    for move_earlier, expected in [(True, [0, 3, 1, 2, 4]), (False, [0, 2, 3, 1, 4])]:
        graph = ConstrainedOrder(range(5))
        graph.add(3, 1, move_earlier)
        assert graph.order == expected
