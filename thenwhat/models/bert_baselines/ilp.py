"""Find the order with the highest sum of pairwise scores, exactly."""

from functools import cache
from itertools import combinations, permutations

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

_Scores = NDArray[np.float64]

_MAX_EVENTS_TO_ENUMERATE = 7  # up to here, scoring every order is faster than starting the solver
_MAX_GAIN = 1e4  # the solver's tolerances are absolute


def best_order(scores: _Scores) -> list[int]:
    """The best order, where `scores[i, j]` counts if event i comes anywhere before event j."""
    # A run that has diverged must get as far as its loss, which says so.
    scores = np.nan_to_num(scores, posinf=0, neginf=0)
    return by_enumeration(scores) if len(scores) <= _MAX_EVENTS_TO_ENUMERATE else by_ilp(scores)


def by_enumeration(scores: _Scores) -> list[int]:
    orders, cells = _every_order(len(scores))
    return orders[scores.ravel()[cells].sum(axis=1).argmax()].tolist()


@cache
def _every_order(count: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Every permutation, with the cells of the scores that count for it."""
    orders = np.array(list(permutations(range(count))), np.int64)
    earlier, later = np.triu_indices(count, 1)
    return orders, orders[:, earlier] * count + orders[:, later]


def by_ilp(scores: _Scores) -> list[int]:
    """Solve an ILP, for three events or more. Each pair i < j has a variable: 1 if i is first."""
    count = len(scores)
    first, second = np.triu_indices(count, 1)
    gains = (scores - scores.T)[first, second]
    solved = milp(
        -gains / (np.abs(gains).max() or 1) * _MAX_GAIN,
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=_transitivity(count),
        options={"mip_rel_gap": 0, "presolve": False},
    )
    if not solved.success:
        raise RuntimeError(f"The ILP for {count} events was not solved: {solved.message}")
    followers = np.where(solved.x > 0.5, second, first)
    return np.bincount(followers, minlength=count).argsort().tolist()


@cache
def _transitivity(count: int) -> LinearConstraint:
    """No three events make a cycle: 0 <= x[i, j] + x[j, k] - x[i, k] <= 1."""
    variable = {pair: i for i, pair in enumerate(combinations(range(count), 2))}
    triples = list(combinations(range(count), 3))
    columns = [variable[pair] for i, j, k in triples for pair in ((i, j), (j, k), (i, k))]
    rows, signs = np.arange(len(triples)).repeat(3), np.tile([1.0, 1.0, -1.0], len(triples))
    return LinearConstraint(coo_array((signs, (rows, columns))).tocsc(), 0, 1)
