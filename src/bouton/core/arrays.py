"""Names for NumPy arrays by their type. Without a width, it is 64 bits."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Floats32: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Ints32: TypeAlias = NDArray[np.int32]
Ints16: TypeAlias = NDArray[np.int16]
Ints8: TypeAlias = NDArray[np.int8]
Bools: TypeAlias = NDArray[np.bool]


def distinct(values: Ints) -> Ints:
    """The different values, in ascending order."""
    # Without the counts NumPy hashes, which takes 50 times as long on a million values.
    return np.unique_counts(values).values


def known_mean(values: Floats, weights: Floats | None = None) -> Floats:
    """Over the rows of values[..., row, column], skipping NaN. It is 0 where none is known."""
    is_known = ~np.isnan(values)
    shares = is_known * (1.0 if weights is None else weights[:, None])
    totals = shares.sum(axis=-2)
    sums = (np.where(is_known, values, 0) * shares).sum(axis=-2)
    return np.asarray(sums / np.where(totals > 0, totals, 1))


def known_range(values: Floats) -> tuple[Floats, Floats]:
    """Each column's least and greatest value, skipping NaN. They are NaN where none is known."""
    return np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)
