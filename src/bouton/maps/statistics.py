"""Hits, quantisation error, topographic error (Kiviluoto, 1996) and U-matrix (Ultsch, 1990)."""

from dataclasses import dataclass

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.maps.grid import Grid
from bouton.maps.matching import Matches
from bouton.maps.vectors import Vectors

# Outliers can capture a corner of the map. Its units then have, with their neighbours, under this
# share of the median hits.
_OUTLIER_HITS = 0.25


@dataclass(frozen=True)
class UnitStatistics:
    """Of the training rows, so that a map can be described without them."""

    hits: Floats
    """For how many rows each unit is the BMU."""
    totals: Floats
    """totals[unit, 0] are the sums of its rows' features as given, and [unit, 1] their counts."""
    errors: Floats
    """The mean distance to the BMU (the quantisation error), the median, the topographic error."""

    def merged(self, later: "UnitStatistics", weight: float) -> "UnitStatistics":
        """Both together, with each of these earlier rows counting for `weight`."""
        shares = [weight * self.hits.sum(), later.hits.sum()]
        errors = np.average([self.errors, later.errors], axis=0, weights=shares)
        hits, totals = weight * self.hits + later.hits, weight * self.totals + later.totals
        return UnitStatistics(hits, totals, errors)

    def inlier_units(self, grid: Grid) -> Ints:
        """Those that are neither empty nor captured by outliers."""
        units, neighbours = grid.links
        nearby = self.hits + np.bincount(units, self.hits[neighbours], grid.units)
        used = self.hits > 0
        return np.flatnonzero(used & (nearby >= _OUTLIER_HITS * np.median(nearby[used])))


def topographic_error(matches: Matches, grid: Grid) -> float:
    """The share of rows whose first and second BMUs are not neighbours."""
    matched = matches.bmus >= 0
    adjacent = grid.are_neighbours(matches.bmus[matched], matches.second_bmus[matched])
    return float(1 - adjacent.mean()) if grid.units > 1 else 0.0


def u_matrix(codebook: Vectors, grid: Grid) -> Floats:
    """The mean distance from each codebook vector to those of the neighbouring units."""
    units, neighbours = grid.links
    distances = np.linalg.norm(codebook.values[units] - codebook.values[neighbours], axis=1)
    counts = np.bincount(units, minlength=grid.units).clip(1)
    return np.asarray(np.bincount(units, distances, grid.units) / counts)
