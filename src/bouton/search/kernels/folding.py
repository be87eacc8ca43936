"""Fold the whole number line into a gene's range, for a method that knows no bounds.

The fold is a mirror with a rounded edge, so an optimum on a bound becomes a smooth valley.
"""

import numpy as np

from bouton.compute.jit import kernel
from bouton.core.arrays import Floats
from bouton.search.kernels.genes import reflected

_EDGE = 0.03


@kernel
def fold(free: Floats, points: Floats) -> None:
    for row in range(len(free)):
        for column in range(free.shape[1]):
            unit = free[row, column]
            if not _EDGE <= unit <= 1.0 - _EDGE:
                unit = reflected((unit + _EDGE) / (1.0 + 2 * _EDGE)) * (1.0 + 2 * _EDGE) - _EDGE
                if unit < _EDGE:
                    unit = (unit + _EDGE) ** 2 / (4 * _EDGE)
                elif unit > 1.0 - _EDGE:
                    unit = 1.0 - (1.0 + _EDGE - unit) ** 2 / (4 * _EDGE)
            points[row, column] = unit


def unfolded(point: Floats) -> Floats:
    """A place that folds to `point`."""
    gap = np.minimum(point, 1.0 - point)
    outward = np.where(gap < _EDGE, gap + _EDGE - 2 * np.sqrt(_EDGE * gap), 0.0)
    return np.where(point < 0.5, point - outward, point + outward)
