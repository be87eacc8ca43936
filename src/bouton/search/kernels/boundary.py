"""Box constraints for CMA-ES: a piecewise linear and quadratic map of all reals onto 0 to 1.

It reflects at the bounds with a rounded corner, so an optimum on a bound becomes a smooth minimum.
"""

import numpy as np

from bouton.compute.jit import kernel
from bouton.core.arrays import Floats
from bouton.search.kernels.genes import reflected

_MARGIN = 0.03


@kernel
def box_transform(unbounded: Floats, points: Floats) -> None:
    for row in range(len(unbounded)):
        for column in range(unbounded.shape[1]):
            unit = unbounded[row, column]
            if not _MARGIN <= unit <= 1.0 - _MARGIN:
                span = 1.0 + 2 * _MARGIN
                unit = reflected((unit + _MARGIN) / span) * span - _MARGIN
                if unit < _MARGIN:
                    unit = (unit + _MARGIN) ** 2 / (4 * _MARGIN)
                elif unit > 1.0 - _MARGIN:
                    unit = 1.0 - (1.0 + _MARGIN - unit) ** 2 / (4 * _MARGIN)
            points[row, column] = unit


def inverse_box_transform(point: Floats) -> Floats:
    """One of the points that `box_transform` maps to `point`."""
    gap = np.minimum(point, 1.0 - point)
    outward = np.where(gap < _MARGIN, gap + _MARGIN - 2 * np.sqrt(_MARGIN * gap), 0.0)
    return np.where(point < 0.5, point - outward, point + outward)
