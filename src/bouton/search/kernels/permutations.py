"""Mutation and crossover of permutations. They take arrays of any number type."""

from typing import Any

from numpy.typing import NDArray

from bouton.compute.jit import inline, routine
from bouton.core.arrays import Bools
from bouton.search.kernels.random import RandomState, below, other_than, uniform


@inline
def swap(order: NDArray[Any], first: int, second: int) -> None:
    order[first], order[second] = order[second], order[first]


@routine
def reverse(order: NDArray[Any], first: int, last: int) -> None:
    """Reverse the segment from `first` to `last`, both included."""
    for step in range((last - first + 1) // 2):
        swap(order, first + step, last - step)


@routine
def swap_mutation(order: NDArray[Any], rate: float, state: RandomState) -> None:
    """Each position, with chance `rate`, swaps its item with another position."""
    if len(order) > 1:
        for position in range(len(order)):
            if uniform(state) < rate:
                swap(order, position, other_than(state, len(order), position))


@routine
def ordered_crossover(
    mother: NDArray[Any],
    father: NDArray[Any],
    child: NDArray[Any],
    taken: Bools,
    state: RandomState,
) -> None:
    """Order crossover (OX; Davis, 1985): a segment of the mother, the rest in father's order.

    `taken` is scratch space with an entry for every item, so items may start above 0.
    """
    count = len(mother)
    one, other = below(state, count), below(state, count)
    first, last = min(one, other), max(one, other)
    for position in range(count):
        taken[int(mother[position])] = first <= position <= last
        child[position] = mother[position]
    source = target = last
    for _ in range(count):
        source = source + 1 if source + 1 < count else 0
        if not taken[int(father[source])]:
            target = target + 1 if target + 1 < count else 0
            child[target] = father[source]
