"""Batched coordinate search: move each column alone, then combine the moves that improve.

It refines the genetic algorithm's result. A model predicts a hundred rows in the time of a few.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from bouton.core.arrays import Floats
from bouton.search import Choice, Integer, Real
from bouton.search.result import Found

Variable = Choice | Integer | Real

# The first sweep spans each column's whole range, so it also finds a better basin.
_FIRST_MOVES, _LATER_MOVES = np.arange(1, 9) / 8, np.array([0.3, 1])
_MIN_RADIUS = 1e-6


def coordinate_search(
    found: Found,
    space: Sequence[Variable],
    costs: Callable[[Floats], Floats],
    is_feasible: Callable[[Floats], bool],
    budget: int,
) -> Iterator[Found]:
    """The best after each sweep, within the budget. Points are values[variable, point]."""
    current = np.array([[value] for value in found.best.values()], float)
    cost, count, radius = costs(current).item(), found.evaluations + 1, 1.0
    while radius > _MIN_RADIUS and (left := budget - count - len(space)) > 0:
        moves = [_moves(own, at, radius) for own, at in zip(space, current.flat, strict=True)]
        variables = np.repeat(np.arange(len(space)), list(map(len, moves)))[:left]
        if not len(variables):
            return
        points = current.repeat(len(variables), axis=1)
        points[variables, np.arange(len(variables))] = np.concatenate(moves)[:left]
        tried = costs(points)
        count += len(tried)
        best = {}  # Each variable's best move, the greatest gain first.
        for point in np.argsort(tried)[: np.sum(tried < cost)]:
            if variables[point] not in best and is_feasible(points[:, [point]]):
                best[variables[point]] = points[variables[point], point]
        if best:
            combined = current.repeat(len(best), axis=1)
            for rank, (variable, value) in enumerate(best.items()):
                combined[variable, rank:] = value
            count += len(tried := costs(combined))
            point = next((p for p in np.argsort(tried) if is_feasible(combined[:, [p]])), 0)
            current, cost = combined[:, [point]], tried[point].item()
        radius *= 0.6 if best else 0.1
        yield replace(found, best=dict(enumerate(current.flat)), cost=cost, evaluations=count)


def _moves(variable: Variable, current: float, radius: float) -> Floats:
    if isinstance(variable, Choice):
        values = np.array(variable.options)
    else:
        shares = _FIRST_MOVES if radius == 1 else _LATER_MOVES
        steps = shares * (radius * (variable.high - variable.low))
        steps = np.ceil(steps) if isinstance(variable, Integer) else steps
        values = np.concatenate([current - steps, current + steps]).clip(
            variable.low, variable.high
        )
    return np.array(sorted({*values.tolist()} - {current}))
