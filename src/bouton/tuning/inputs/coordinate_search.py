"""The last stretch of `optimize`: move each column alone, then make the good moves together.

It is a hill climb for networks, which answer a hundred rows in the time of a few single ones.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from bouton.core.arrays import Floats
from bouton.search import Choice, Integer, Real
from bouton.search.result import Found

Variable = Choice | Integer | Real

# The first sweep spans each column's whole range, so it also finds a higher hill.
_FIRST_MOVES, _LATER_MOVES = np.arange(1, 9) / 8, np.array([0.3, 1])
_FINEST = 1e-6


def sweeps(
    found: Found,
    space: Sequence[Variable],
    costs: Callable[[Floats], Floats],
    is_allowed: Callable[[Floats], bool],
    most: int,
) -> Iterator[Found]:
    """The best after each sweep, within `most` evaluations. Points are values[variable, point]."""
    here = np.array([[value] for value in found.best.values()], float)
    cost, count, radius = costs(here).item(), found.evaluations + 1, 1.0
    while radius > _FINEST and (left := most - count - len(space)) > 0:
        moves = [_moves(own, at, radius) for own, at in zip(space, here.flat, strict=True)]
        movers = np.repeat(np.arange(len(space)), list(map(len, moves)))[:left]
        if not len(movers):
            return
        points = here.repeat(len(movers), axis=1)
        points[movers, np.arange(len(movers))] = np.concatenate(moves)[:left]
        tried = costs(points)
        count += len(tried)
        best = {}  # Each variable's best move, the greatest gain first.
        for point in np.argsort(tried)[: np.sum(tried < cost)]:
            if movers[point] not in best and is_allowed(points[:, [point]]):
                best[movers[point]] = points[movers[point], point]
        if best:
            together = here.repeat(len(best), axis=1)
            for rank, (mover, value) in enumerate(best.items()):
                together[mover, rank:] = value
            count += len(tried := costs(together))
            point = next((p for p in np.argsort(tried) if is_allowed(together[:, [p]])), 0)
            here, cost = together[:, [point]], tried[point].item()
        radius *= 0.6 if best else 0.1
        yield replace(found, best=dict(enumerate(here.flat)), cost=cost, evaluations=count)


def _moves(variable: Variable, here: float, radius: float) -> Floats:
    if isinstance(variable, Choice):
        values = np.array(variable.options)
    else:
        shares = _FIRST_MOVES if radius == 1 else _LATER_MOVES
        steps = shares * (radius * (variable.high - variable.low))
        steps = np.ceil(steps) if isinstance(variable, Integer) else steps
        values = np.concatenate([here - steps, here + steps]).clip(variable.low, variable.high)
    return np.array(sorted({*values.tolist()} - {here}))
