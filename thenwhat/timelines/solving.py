"""Combine estimates, stated times and links into one consistent order."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from thenwhat.timelines.estimates import Estimate
from thenwhat.timelines.links import Link
from thenwhat.timelines.structure import Structure
from thenwhat.timelines.types import ResolvedTime


class ConstrainedOrder:
    """An incremental topological order (Marchetti-Spaccamela, Nanni and Rohnert, 1996).

    A constraint that already holds costs nothing. Any other moves one node, with those that must
    stay on its side, just past the other, and all the rest keep their order.
    """

    def __init__(self, order: Sequence[int]) -> None:
        self._order = np.array(order, dtype=np.int64)
        self._position = np.argsort(self._order)
        self._earlier: list[list[int]] = [[] for _ in order]
        self._later: list[list[int]] = [[] for _ in order]

    @property
    def order(self) -> list[int]:
        return self._order.tolist()

    def holds(self, earlier: int, later: int) -> bool:
        return bool(self._position[earlier] < self._position[later])

    def add(self, earlier: int, later: int, move_earlier: bool = True) -> bool:
        """Require one node to precede another. False if the constraints so far forbid that."""
        if not self.holds(earlier, later):
            low, high = self._position[later], self._position[earlier]
            start, goal = (earlier, later) if move_earlier else (later, earlier)
            edges = self._earlier if move_earlier else self._later
            moving, waiting = {start}, [start]
            while waiting and goal not in moving:
                nodes = {n for n in edges[waiting.pop()] if low <= self._position[n] <= high}
                waiting += nodes - moving
                moving |= nodes
            if goal in moving:
                return False
            region = self._order[low : high + 1]
            is_moving = np.zeros(len(region), bool)
            is_moving[self._position[list(moving)] - low] = True
            goes_first = is_moving if move_earlier else ~is_moving
            region[:] = np.concatenate([region[goes_first], region[~goes_first]])
            self._position[region] = np.arange(low, high + 1)
        self._later[earlier].append(later)
        self._earlier[later].append(earlier)
        return True


def solve(
    prior: Sequence[int],
    estimates: Sequence[Estimate],
    times: Mapping[int, ResolvedTime],
    antecedents: Mapping[int, int],
    links: Iterable[Link],
    followers: Mapping[int, int],
) -> tuple[list[int], list[Link]]:
    """The events' order, and the links that it honours.

    The order starts as that of the estimates, with `prior` for ties. Stated times always hold, and
    each link holds unless it contradicts them or an earlier link.
    """
    times = {i: time for i, time in times.items() if i not in antecedents}
    graph = _dated_order(prior, estimates, times)
    honoured = []
    for link in links:
        event, anchor = (antecedents.get(i, i) for i in (link.event, link.anchor))
        # An event that is dated, or is told elsewhere, has a place of its own to keep.
        is_placed = event in times or event != link.event
        moves_anchor = is_placed and anchor not in times and anchor == link.anchor
        earlier, later = (anchor, event) if link.is_after else (event, anchor)
        if event != anchor and graph.add(
            earlier, later, move_earlier=link.is_after == moves_anchor
        ):
            honoured.append(link)
    order = _gathered([node for node in graph.order if node < len(prior)], followers)
    repeats = defaultdict(list)
    for mention, event in antecedents.items():
        repeats[event].append(mention)
    return [
        i for event in order if event not in antecedents for i in (event, *repeats[event])
    ], honoured


def followers_of(
    structure: Structure, estimates: Sequence[Estimate], placed: Collection[int]
) -> dict[int, int]:
    """For each event with no evidence of its own, the one that it goes with: "had gone to shop"."""
    leaders = {}
    for i in structure.parent:
        leader = i
        for parent in structure.ancestors(i):
            is_level = estimates[leader][:2] == estimates[parent][:2]
            if leader in placed or structure.is_main(leader) or not is_level:
                break
            leader = parent
        if leader != i:
            leaders[i] = leader
    return leaders


def _gathered(order: list[int], followers: Mapping[int, int]) -> list[int]:
    """Bring each follower next to its leader, on the side on which the text has it."""
    groups = defaultdict(list)
    for i in sorted(order):
        groups[followers.get(i, i)].append(i)
    return [i for leader in order if leader not in followers for i in groups[leader]]


def _dated_order(
    prior: Sequence[int], estimates: Sequence[Estimate], times: Mapping[int, ResolvedTime]
) -> ConstrainedOrder:
    """Each start or end of a stated time is a node too, so that n times need only O(n) edges."""
    instants = sorted({edge for time in times.values() for edge in (time.start, time.end)})
    node_of = {instant: len(prior) + i for i, instant in enumerate(instants)}
    keys = {
        i: (estimates[i].time, 1, int(estimates[i].tier), place) for place, i in enumerate(prior)
    }
    keys |= {node: (instant, 0, 0, 0) for instant, node in node_of.items()}
    graph = ConstrainedOrder(sorted(keys, key=keys.__getitem__))
    for earlier, later in pairwise(node_of.values()):
        graph.add(earlier, later)
    for i, time in times.items():
        graph.add(node_of[time.start], i, move_earlier=False)
        graph.add(i, node_of[time.end])
    return graph
