"""A stream of random numbers, by xoroshiro128+, for searches that draw an unknown count of them.

No step overflows, so Python and compiled code draw the same numbers.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from bouton.compute.jit import inline, routine

RandomState: TypeAlias = NDArray[np.uint64]


def random_state(generator: np.random.Generator) -> RandomState:
    """A new stream. Each thread needs its own."""
    return generator.integers(1, 2**64, size=2, dtype=np.uint64)


@routine
def uniform(state: RandomState) -> float:
    """From 0 up to, but never, 1."""
    first, second = state[0], state[1]
    mixed = first ^ second
    turned = (first << np.uint64(24)) | (first >> np.uint64(40))
    state[0] = turned ^ mixed ^ (mixed << np.uint64(16))
    state[1] = (mixed << np.uint64(37)) | (mixed >> np.uint64(27))
    bits = ((first >> np.uint64(11)) + (second >> np.uint64(11))) & np.uint64(2**53 - 1)
    return float(np.int64(bits)) * 2.0**-53


@inline
def below(state: RandomState, count: int) -> int:
    """A whole number from 0 to `count` - 1."""
    return int(uniform(state) * count)


@inline
def other_than(state: RandomState, count: int, taken: int) -> int:
    """A whole number below `count` that is not `taken`. `count` is at least 2."""
    drawn = below(state, count - 1)
    return drawn + 1 if drawn >= taken else drawn


@routine
def normal(state: RandomState) -> float:
    """Mean 0 and deviation 1, by Box and Muller's transform."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(state)))
    return radius * math.cos(2.0 * math.pi * uniform(state))
