"""Metropolis acceptance and tournament selection. A lower cost is better, and none is NaN."""

import math

from bouton.compute.jit import inline, kernel, routine
from bouton.core.arrays import Floats
from bouton.search.kernels.random import RandomState, below, uniform

# Past this many temperatures, the chance of a rise is below the smallest random number.
_MAX_EXPONENT = 37.0


@inline
def accepts(rise: float, temperature: float, state: RandomState) -> bool:
    """The Metropolis criterion: accept a rise with probability exp(-rise / temperature)."""
    if rise <= 0.0:
        return True
    return rise < _MAX_EXPONENT * temperature and uniform(state) < math.exp(-rise / temperature)


@routine
def tournament(costs: Floats, size: int, state: RandomState) -> int:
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
