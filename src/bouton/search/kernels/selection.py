"""Which move is taken, and which member breeds. A lower cost is better, and none is NaN."""

import math

import numpy as np
from numpy.typing import NDArray

from bouton.compute.jit import inline, kernel, routine
from bouton.search.kernels.random import RandomState, below, uniform

# Past this many temperatures, the chance of a rise is below the smallest random number.
_HOPELESS = 37.0


@inline
def accepts(rise: float, temperature: float, state: RandomState) -> bool:
    """Metropolis' rule: a rise is taken with chance exp(-rise / temperature), a fall always."""
    if rise <= 0.0:
        return True
    return rise < _HOPELESS * temperature and uniform(state) < math.exp(-rise / temperature)


@routine
def tournament(costs: NDArray[np.float64], size: int, state: RandomState) -> int:
    """The index of the cheapest among `size` members, drawn with replacement."""
    winner = below(state, len(costs))
    for _ in range(size - 1):
        rival = below(state, len(costs))
        if costs[rival] < costs[winner]:
            winner = rival
    return winner


# For loops in Python, which would draw their random numbers ten times slower.
compiled_accepts = kernel(accepts)
compiled_tournament = kernel(tournament)
