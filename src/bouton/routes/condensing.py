"""Give the search each spot once, with near places at near numbers.

Many places at one spot would fill each other's candidates. Near numbers keep the processor's
cache warm, and make the plain order 0, 1, 2 ... a fair tour where there is no time for another.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from bouton.core.arrays import Ints
from bouton.routes.candidates import is_searched_by_rows
from bouton.routes.exact import MOST_FOR_SUBSETS
from bouton.routes.problem import Problem


def condense(problem: Problem) -> tuple[Problem, Ints]:
    """The smaller problem, and for each place its number there."""
    distances, count = problem.distances, len(problem)
    leaders = np.arange(count)
    if distances.is_matrix or count <= MOST_FOR_SUBSETS:
        return problem, leaders
    # With rounded distances, a second place at a spot can be a short cut, and so has to stay.
    if not distances.whole:
        apart, pinned = np.full(count, -1), np.array(problem.tied_legs, np.int64).ravel()
        apart[pinned[pinned < count]] = pinned[pinned < count]
        spots = pl.DataFrame([*distances.values.T, apart])
        firsts = spots.with_row_index().select(pl.col("index").min().over(spots.columns))
        leaders = firsts.to_series().to_numpy()
    kept = np.flatnonzero(leaders == np.arange(count))
    if not is_searched_by_rows(distances):
        from scipy.spatial import KDTree

        kept = kept[KDTree(distances.values[kept], leafsize=8, balanced_tree=False).indices]
    numbers = np.empty(count, np.int64)
    numbers[kept] = np.arange(len(kept))
    numbers = numbers[leaders]
    start, end = (None if at is None else int(numbers[at]) for at in (problem.start, problem.end))
    required = tuple((int(numbers[a]), int(numbers[b])) for a, b in problem.required)
    condensed = replace(problem, distances=distances.among(kept), start=start, end=end)
    return replace(condensed, required=required), numbers


def expand(order: Ints, numbers: Ints) -> Ints:
    """An order of the smaller problem as one of all places."""
    turns = np.empty(len(order), np.int64)
    turns[order] = np.arange(len(order))
    return np.argsort(turns[numbers] * len(numbers) + np.arange(len(numbers)))


def contract(order: Ints, numbers: Ints) -> Ints:
    """The reverse: each spot where it is first visited."""
    spots = numbers[order]
    return spots[np.sort(np.unique(spots, return_index=True)[1])]
