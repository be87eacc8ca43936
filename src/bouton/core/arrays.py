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
