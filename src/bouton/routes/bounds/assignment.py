"""The assignment bound for asymmetric costs, and the tour that patching makes of it (Karp, 1979).

Every tour assigns each place a successor, so the cheapest assignment is a lower bound. Where costs
have little to do with their reverse, both the bound and the tour are nearly optimal.
"""

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.routes.kernels.costs import FIXED
from bouton.routes.problem import costs_between
from bouton.routes.run import RouteRun

_MAX_PLACES, _MAX_TRIES = 1_500, 20
_SECONDS_PER_CELL, _SHARE_OF_TIME = 1e-7, 0.2
# A patched tour this near the bound is worth another try, with ties broken differently.
_PROMISING = 1.01
_ROUNDING = 1e-12


def assignment_bound(run: RouteRun) -> None:
    """Raise the run's bound, and submit the patched tour."""
    linear_sum_assignment = run.clock.load("scipy.optimize").linear_sum_assignment
    places = run.graph.size // 2
    allowed = _SHARE_OF_TIME * (run.rules.seconds or 5) / (_SECONDS_PER_CELL * places**2)
    for _ in range(int(min(allowed, _MAX_TRIES)) * (places <= _MAX_PLACES)):
        arrivals = 2 * run.generator.permutation(places)
        costs = _leg_costs(run, arrivals)
        successors = linear_sum_assignment(costs)[1]
        bound = costs[np.arange(places), successors].sum()
        run.raise_bound(int(bound * (1 - _ROUNDING)))
        order = arrivals[_patched(costs, successors)]
        run.submit(np.column_stack([order, order + 1]).ravel().astype(np.int32))
        run.check()
        if run.cost > _PROMISING * bound:
            return


def _leg_costs(run: RouteRun, arrivals: Ints) -> Floats:
    exact = costs_between(run.graph, arrivals[:, None] + 1, arrivals)
    costs = exact.astype(np.float64)
    np.fill_diagonal(exact, 0)
    np.fill_diagonal(costs, np.inf)
    origins, destinations = np.nonzero(exact == FIXED)
    costs[origins], costs[:, destinations], costs[origins, destinations] = np.inf, np.inf, 0
    return costs


def _patched(costs: Floats, successors: Ints) -> list[int]:
    """Merge each subtour into the largest, by the cheapest exchange of two successors."""
    left, subtours = set(range(len(costs))), []
    while left:
        subtours.append(_subtour(successors, left.pop()))
        left.difference_update(subtours[-1])
    merged, *others = map(np.array, sorted(subtours, key=len, reverse=True))
    for subtour in others:
        ours, theirs = successors[merged], successors[subtour]
        added = costs[np.ix_(merged, theirs)] + costs[np.ix_(subtour, ours)].T
        change = added - costs[merged, ours][:, None] - costs[subtour, theirs]
        one, other = np.unravel_index(change.argmin(), change.shape)
        successors[merged[one]], successors[subtour[other]] = theirs[other], ours[one]
        merged = np.append(merged, subtour)
    return _subtour(successors, 0)


def _subtour(successors: Ints, first: int) -> list[int]:
    subtour = [first]
    while (place := int(successors[subtour[-1]])) != first:
        subtour.append(place)
    return subtour
