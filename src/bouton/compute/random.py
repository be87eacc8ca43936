"""Counter-based random numbers (Salmon et al., 2011): a hash of a key and a counter.

There is no state to carry or to share between threads, and a draw does not depend on the order
of the draws before it.
"""

import numpy as np
from numpy.typing import NDArray

from bouton.compute.jit import inline, kernel
from bouton.compute.vector import Vec, lane_numbers, to_floats


@inline
def splitmix64(key: int, counter: int) -> int:
    """63 random bits, by the output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = np.uint64(key) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@inline
def uniform_lanes(key: int, counter: int) -> Vec:
    """Uniform numbers in [0, 1), one a lane, for this counter and those that follow it."""
    bits = (lane_numbers() + (key + counter)) * 0x7FEB352D
    bits = (bits ^ (bits >> 15)) * 0x846CA68B
    bits = (bits ^ (bits >> 16)) * 0x7FEB352D
    return to_floats(bits >> 8) * 2.0**-24


@kernel
def shuffle(items: NDArray[np.int32], key: int) -> None:
    """The Fisher-Yates shuffle, in place."""
    for last in range(len(items) - 1, 0, -1):
        other = splitmix64(key, last) % (last + 1)
        items[last], items[other] = items[other], items[last]
