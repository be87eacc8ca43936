"""Sines and cosines that have the same bits on every system.

The sines of 4:00 and 8:00 differ only by rounding, and an embedding may give each a knot of its
own. The last bit then shows in the forecast, and C libraries disagree on it.
"""

import numpy as np

from bouton.core.arrays import Floats

_ONE, _TERMS = 2**128, 70
# Among more angles than this, no two knots are so close.
_MOST_ANGLES = 500


def sine_and_cosine(angles: Floats) -> Floats:
    """Two rows, for angles from 0 to 2π."""
    distinct, places = np.unique(angles, return_inverse=True)
    if len(distinct) > _MOST_ANGLES:
        return np.array([np.sin(angles), np.cos(angles)])
    return np.reshape([_correctly_rounded(angle) for angle in distinct], (-1, 2)).T[:, places]


def _correctly_rounded(angle: float) -> tuple[float, float]:
    """The Taylor series of exp(ix) in fixed point, with a sum for each power of i."""
    x, term, sums = int(angle * float(_ONE)), _ONE, [0, 0, 0, 0]
    for power in range(_TERMS):
        sums[power % 4] += term
        term = term * x // ((power + 1) * _ONE)
    return (sums[1] - sums[3]) / _ONE, (sums[0] - sums[2]) / _ONE
