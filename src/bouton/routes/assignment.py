"""For one-way costs: give each place its own successor at least cost, and patch the rings.

Every tour is such an assignment, so the cheapest is a lower bound. Where costs have little to do
with their reverse, it is nearly the optimum, and Karp's patching turns it into a fine tour.
"""

import numpy as np

from bouton.core.arrays import Floats, Ints, Ints32
from bouton.routes.kernels.costs import TIED
from bouton.routes.problem import costs_of
from bouton.routes.run import Run

_MOST_PLACES, _MOST_TRIES = 1_500, 20
_SECONDS_A_CELL, _SHARE_OF_TIME = 1e-7, 0.2
# A patched tour this near the bound is worth another try, with equal costs decided otherwise.
_PROMISING = 1.01
_ROUNDING = 1e-12


def offer_assignments(run: Run) -> None:
    linear_sum_assignment = run.clock.load("scipy.optimize").linear_sum_assignment
    places = run.graph.size // 2
    allowed = _SHARE_OF_TIME * (run.rules.seconds or 5) / (_SECONDS_A_CELL * places**2)
    for _ in range(int(min(allowed, _MOST_TRIES)) * (places <= _MOST_PLACES)):
        arrivals = 2 * run.generator.permutation(places)
        costs = _leg_costs(run, arrivals)
        successors = linear_sum_assignment(costs)[1]
        bound = costs[np.arange(places), successors].sum()
        run.raise_bound(int(bound * (1 - _ROUNDING)))
        order = arrivals[_patched(costs, successors)]
        nodes: Ints32 = np.column_stack([order, order + 1]).ravel().astype(np.int32)
        run.offer(nodes)
        run.check()
        if run.cost > _PROMISING * bound:
            return


def _leg_costs(run: Run, arrivals: Ints) -> Floats:
    whole = costs_of(run.graph, arrivals[:, None] + 1, arrivals)
    costs = whole.astype(np.float64)
    np.fill_diagonal(whole, 0)
    np.fill_diagonal(costs, np.inf)
    origins, destinations = np.nonzero(whole == TIED)
    costs[origins], costs[:, destinations], costs[origins, destinations] = np.inf, np.inf, 0
    return costs


def _patched(costs: Floats, successors: Ints) -> list[int]:
    """Merge each ring into the largest, by the cheapest trade of two successors."""
    left, rings = set(range(len(costs))), []
    while left:
        rings.append(_ring(successors, left.pop()))
        left.difference_update(rings[-1])
    merged, *others = map(np.array, sorted(rings, key=len, reverse=True))
    for ring in others:
        ours, theirs = successors[merged], successors[ring]
        added = costs[np.ix_(merged, theirs)] + costs[np.ix_(ring, ours)].T
        change = added - costs[merged, ours][:, None] - costs[ring, theirs]
        one, other = np.unravel_index(change.argmin(), change.shape)
        successors[merged[one]], successors[ring[other]] = theirs[other], ours[one]
        merged = np.append(merged, ring)
    return _ring(successors, 0)


def _ring(successors: Ints, first: int) -> list[int]:
    ring = [first]
    while (place := int(successors[ring[-1]])) != first:
        ring.append(place)
    return ring
