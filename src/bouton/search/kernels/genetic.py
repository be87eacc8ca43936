"""Selection, crossover and mutation of genes: one generation of the genetic algorithm."""

from bouton.compute.jit import kernel, routine
from bouton.core.arrays import Bools, Floats, Ints
from bouton.search.kernels.genes import CHOICE, POSITION, Genes
from bouton.search.kernels.moves import jump
from bouton.search.kernels.permutations import ordered_crossover, swap_mutation
from bouton.search.kernels.random import RandomState, below, other_than, uniform
from bouton.search.kernels.selection import tournament

_REDRAW_RATE = 0.1


@routine
def _breed_order(
    mother: Floats,
    father: Floats,
    child: Floats,
    mutation_rate: float,
    items: Ints,
    taken: Bools,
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
    crossover_rates: Floats,
    children: Floats,
    child_rates: Floats,
    tournament_size: int,
    mutation_rates: Floats,
    items: Ints,
    taken: Bools,
    state: RandomState,
) -> None:
    """Fill `children`, each from two parents that won a tournament.

    A crossed number is the parents' midpoint plus a difference vector from a worse member to a
    better one, as in differential evolution (Storn and Price, 1997). The crossover rate, the share
    of numbers that are crossed, is self-adaptive: a child inherits it, and now and then redraws it.
    """
    for row in range(len(children)):
        child, parent = children[row], tournament(scores, tournament_size, state)
        mother, father = members[parent], members[tournament(scores, tournament_size, state)]
        one = below(state, len(members))
        other = other_than(state, len(members), one)
        if scores[other] < scores[one]:
            one, other = other, one
        crossover_rate = crossover_rates[parent]
        if uniform(state) < _REDRAW_RATE:
            crossover_rate = 1.0 if uniform(state) < 0.8 else 0.1
        child_rates[row] = crossover_rate
        weight, always_crossed = 0.5 + 0.4 * uniform(state), below(state, len(genes))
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
            elif column == always_crossed or uniform(state) < crossover_rate:
                unit = (unit + father[column]) / 2
                unit += weight * (members[one, column] - members[other, column])
            child[column] = min(max(unit, 0.0), 1.0)
            if uniform(state) < rate:
                jump(genes, child, column, state)
