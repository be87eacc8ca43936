"""Merge coincident places, and renumber the rest in k-d tree order.

Coincident places would fill each other's candidate lists. Spatial order helps the processor's
cache, and makes 0, 1, 2 ... a fair tour when there is no time to construct a better one.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from bouton.core.arrays import Ints
from bouton.routes.problem import RouteProblem
from bouton.routes.solvers.dynamic_programming import MAX_EXACT_PLACES


class Reduction:
    def __init__(self, problem: RouteProblem) -> None:
        self.original = self.reduced = problem
        distances, count = problem.distances, len(problem)
        self._new_index = index = np.arange(count)
        if distances.is_matrix or count <= MAX_EXACT_PLACES:
            return
        # With rounded distances, a second place at the same point can be a short cut.
        firsts = np.arange(count) if distances.is_integer else _first_coincident(problem)
        kept = np.flatnonzero(firsts == index)
        if distances.uses_spatial_index:
            from scipy.spatial import KDTree

            kept = kept[KDTree(distances.values[kept], leafsize=8, balanced_tree=False).indices]
        index[kept] = np.arange(len(kept))
        index[:] = index[firsts]
        start, end = (None if at is None else int(index[at]) for at in (problem.start, problem.end))
        required = tuple((int(index[a]), int(index[b])) for a, b in problem.required)
        self.reduced = replace(
            problem, distances=distances.subset(kept), start=start, end=end, required=required
        )

    def apply(self, order: Ints) -> Ints:
        """An order of the original places as one of the reduced problem, by first visit."""
        merged = self._new_index[order]
        return merged[np.sort(np.unique(merged, return_index=True)[1])]

    def expand(self, order: Ints) -> Ints:
        """An order of the reduced problem as a route through the original places."""
        position = np.empty(len(order), np.int64)
        position[order] = np.arange(len(order))
        return self.original.with_ends(np.argsort(position[self._new_index], kind="stable"))


def _first_coincident(problem: RouteProblem) -> Ints:
    """For each place, the first at the same point. The ends of fixed legs are never merged."""
    tags, pinned = np.full(len(problem), -1), np.array(problem.fixed_legs, np.int64).ravel()
    pinned = pinned[pinned < len(problem)]
    tags[pinned] = pinned
    keys = pl.DataFrame([*problem.distances.values.T, tags])
    return keys.with_row_index().select(pl.col("index").min().over(keys.columns))[:, 0].to_numpy()
