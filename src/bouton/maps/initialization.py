"""Where the cells begin: on the plane through which the rows spread most."""

from typing import NamedTuple

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.blas import one_thread
from bouton.maps.grid import Grid
from bouton.maps.vectors import Points, some_rows

# A start needs only the rough directions.
_SAMPLE = 1000


class Plane(NamedTuple):
    mean: Floats
    axes: Floats
    """The first two principal components, each as long as the rows' spread along it."""

    @property
    def spreads(self) -> Floats:
        return np.asarray(np.linalg.norm(self.axes, axis=1))


def principal_plane(rows: Points) -> Plane:
    sample = rows.values[some_rows(len(rows), _SAMPLE)].astype(np.float64)
    gaps = np.isnan(sample)
    sample[gaps] = 0
    mean = sample.sum(axis=0) / np.maximum(len(sample) - gaps.sum(axis=0), 1)
    sample -= mean
    sample[gaps] = 0
    with one_thread():
        if rows.width <= len(sample):
            variances, vectors = np.linalg.eigh(sample.T @ sample)
            axes = (vectors * np.sqrt(np.maximum(variances, 0))).T[::-1][:2]
        else:  # The same axes, from the smaller of the two products.
            axes = np.linalg.eigh(sample @ sample.T)[1].T[::-1][:2] @ sample
        # An eigenvector's sign is an accident of the columns' order. Point it to the longer tail.
        along = axes @ sample.T
    axes *= np.where((along * along * along).sum(axis=1) < 0, -1, 1)[:, None] / np.sqrt(len(sample))
    return Plane(mean, np.vstack([axes, np.zeros((2 - len(axes), rows.width))]))


def cells_on(plane: Plane, grid: Grid) -> Points:
    """One spread to either side of the mean, with the first component along the longer side."""
    reach = grid.positions.max(axis=0) / 2
    places = (grid.positions - reach) / np.where(reach > 0, reach, 1)
    long, short = places.T if reach[0] >= reach[1] else places.T[::-1]
    return Points.of(plane.mean + np.outer(long, plane.axes[0]) + np.outer(short, plane.axes[1]))


def cells_among(rows: Points, plane: Plane, grid: Grid, random: np.random.Generator) -> Points:
    """Rows drawn at random, with the mean in their gaps."""
    drawn = rows.values[random.choice(len(rows), grid.cells, replace=len(rows) < grid.cells)]
    return Points.of(np.where(np.isnan(drawn), plane.mean, drawn))
