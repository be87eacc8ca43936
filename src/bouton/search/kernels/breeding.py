"""One generation of the genetic algorithm, gene by gene."""

import numpy as np
from numpy.typing import NDArray

from bouton.compute.jit import kernel, routine
from bouton.core.arrays import Floats
from bouton.search.kernels.genes import CHOICE, POSITION, Genes
from bouton.search.kernels.moves import leap
from bouton.search.kernels.permutations import ordered_crossover, swap_mutation
from bouton.search.kernels.random import RandomState, below, other_than, uniform
from bouton.search.kernels.selection import tournament

_NEW_HABIT = 0.1


@routine
def _breed_order(
    mother: Floats,
    father: Floats,
    child: Floats,
    mutation_rate: float,
    items: NDArray[np.int64],
    taken: NDArray[np.bool_],
    state: RandomState,
) -> None:
    count = len(child)
    hers, his, theirs = items[0, :count], items[1, :count], items[2, :count]
    for position in range(count):
        hers[position], his[position] = int(mother[position] * count), int(father[position] * count)
    ordered_crossover(hers, his, theirs, taken, state)
    swap_mutation(theirs, mutation_rate, state)
    for position in range(count):
        child[position] = (theirs[position] + 0.5) / count


@kernel
def breed(
    genes: Genes,
    members: Floats,
    scores: Floats,
    habits: Floats,
    children: Floats,
    child_habits: Floats,
    tournament_size: int,
    mutation_rates: Floats,
    items: NDArray[np.int64],
    taken: NDArray[np.bool_],
    state: RandomState,
) -> None:
    """Fill `children`, each from two parents that won a tournament.

    A crossed number lies midway between the parents', shifted along the line from a worse member
    to a better one, so that the children spread as the population does. A member's habit is the
    share of its numbers that it crosses, all or few. Children inherit it, so the better spreads.
    """
    for row in range(len(children)):
        child, parent = children[row], tournament(scores, tournament_size, state)
        mother, father = members[parent], members[tournament(scores, tournament_size, state)]
        one = below(state, len(members))
        other = other_than(state, len(members), one)
        if scores[other] < scores[one]:
            one, other = other, one
        habit = child_habits[row] = habits[parent]
        if uniform(state) < _NEW_HABIT:
            habit = child_habits[row] = 1.0 if uniform(state) < 0.8 else 0.1
        shift, surely_crossed = 0.5 + 0.4 * uniform(state), below(state, len(genes))
        for column in range(len(genes)):
            kind, rate = genes[column]["kind"], mutation_rates[column]
            if kind == POSITION:
                if column == genes[column]["first"]:
                    span = slice(column, column + genes[column]["count"])
                    _breed_order(mother[span], father[span], child[span], rate, items, taken, state)
                continue
            unit = mother[column]
            if kind == CHOICE:
                unit = father[column] if uniform(state) < 0.5 else unit
            elif column == surely_crossed or uniform(state) < habit:
                unit = (unit + father[column]) / 2
                unit += shift * (members[one, column] - members[other, column])
            child[column] = min(max(unit, 0.0), 1.0)
            if uniform(state) < rate:
                leap(genes, child, column, state)
