"""Neighbourhood moves on genes, for annealing and mutation."""

import math

from bouton.compute.jit import kernel, routine
from bouton.core.arrays import Floats, Ints
from bouton.search.kernels.genes import (
    CHOICE,
    INTEGER,
    POSITION,
    Genes,
    reflected,
    unit_of,
    value_of,
)
from bouton.search.kernels.permutations import reverse, swap
from bouton.search.kernels.random import RandomState, below, normal, other_than, uniform

JUMP = -1
_JUMP_RATE = 0.25
_DIFFERENTIAL_RATE = 0.35


@routine
def mutate_gene(genes: Genes, point: Floats, column: int, step: float, state: RandomState) -> None:
    """Move a number by about `step`, pick another option, or rearrange a permutation."""
    gene = genes[column]
    if gene["low"] == gene["high"]:
        return
    if gene["kind"] == POSITION:
        other = gene["first"] + other_than(state, gene["count"], column - gene["first"])
        first, last, draw = min(column, other), max(column, other), below(state, 3)
        if draw == 0:
            swap(point, first, last)
        else:
            reverse(point, first, last)
        if draw == 2:  # An insertion: reverse all but one item back.
            reverse(point, first + (other < column), last - (other > column))
        return
    before = value_of(gene, point[column])
    if gene["kind"] == CHOICE:
        point[column] = unit_of(gene, float(other_than(state, int(gene["high"]) + 1, int(before))))
        return
    change = step * normal(state)
    point[column] = reflected(point[column] + change)
    if gene["kind"] == INTEGER and value_of(gene, point[column]) == before:
        up = before == gene["low"] or (change > 0 and before < gene["high"])
        point[column] = unit_of(gene, before + 1.0 if up else before - 1.0)


@routine
def jump(genes: Genes, point: Floats, column: int, state: RandomState) -> None:
    """Change a gene by anything from a fortieth to half of its range."""
    mutate_gene(genes, point, column, 0.5 * math.exp(-3.0 * uniform(state)), state)


@kernel
def propose(
    genes: Genes,
    current: Floats,
    steps: Floats,
    archive: Floats,
    points: Floats,
    moves: Ints,
    state: RandomState,
) -> None:
    """Fill `points` with neighbours of `current`, and `moves` with the step that each one used.

    Most change one gene by its own step. A jump changes it by far more, to reach other basins.
    A differential move, whose step is the last, follows the difference of two points of the
    `archive`, and so moves along a valley that no single gene follows.
    """
    width = len(genes)
    for row in range(len(points)):
        point = points[row]
        for column in range(width):
            point[column] = current[0, column]
        column, draw = below(state, width), uniform(state)
        if draw < _DIFFERENTIAL_RATE and len(archive) > 1 and genes[column]["kind"] <= INTEGER:
            one = below(state, len(archive))
            other, length = other_than(state, len(archive), one), steps[width] * normal(state)
            for column in range(width):
                if genes[column]["kind"] <= INTEGER:
                    change = length * (archive[one, column] - archive[other, column])
                    point[column] = reflected(point[column] + change)
            moves[row] = width
        elif draw > 1.0 - _JUMP_RATE:
            jump(genes, point, column, state)
            moves[row] = JUMP
        else:
            mutate_gene(genes, point, column, steps[column], state)
            moves[row] = column
