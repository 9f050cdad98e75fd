"""Keep one total order consistent with constraints that are added strongest first."""

from collections.abc import Sequence

import numpy as np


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
