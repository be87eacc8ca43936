"""What fell on each cell in training. With this, a map can be described without its rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Floats
from bouton.maps.grid import Grid
from bouton.maps.vectors import Matches

# Stray rows can capture a corner of the map. It shows by having, with its neighbours, under this
# share of the usual number of rows.
_RARE = 0.25


@dataclass(frozen=True)
class Census:
    hits: Floats
    """How many rows fell on each cell."""
    totals: Floats
    """totals[cell, 0] are the sums of its rows' features in the data's units, [cell, 1] counts."""
    errors: Floats
    """The mean and median distance from row to cell, and the share of rows in a fold."""

    @classmethod
    def of(cls, found: Matches, totals: Floats, grid: Grid) -> Self:
        placed = found.best >= 0
        distances = found.distances[placed]
        errors = distances.mean(), np.median(distances), topographic_error(found, grid)
        hits = np.bincount(found.best[placed], minlength=grid.cells).astype(np.float64)
        return cls(hits, totals, np.array(errors))

    def joined(self, later: "Census", weight: float) -> "Census":
        """Both together, with each of these earlier rows counting for `weight`."""
        shares = [weight * self.hits.sum(), later.hits.sum()]
        errors = np.average([self.errors, later.errors], axis=0, weights=shares)
        return Census(weight * self.hits + later.hits, weight * self.totals + later.totals, errors)

    def common_cells(self, grid: Grid) -> NDArray[np.intp]:
        """Those that stand for the bulk of the rows: neither empty, nor held by strays."""
        cells, neighbours = grid.links
        around = self.hits + np.bincount(cells, self.hits[neighbours], grid.cells)
        used = self.hits > 0
        return np.flatnonzero(used & (around >= _RARE * np.median(around[used])))


def topographic_error(found: Matches, grid: Grid) -> float:
    """The share of rows whose two nearest cells are not neighbours."""
    placed = found.best >= 0
    adjacent = grid.are_neighbours(found.best[placed], found.second[placed])
    return float(1 - adjacent.mean()) if grid.cells > 1 else 0.0
