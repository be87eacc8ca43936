"""Random steps from a point to a neighbour."""

import math

import numpy as np
from numpy.typing import NDArray

from bouton.compute.jit import kernel, routine
from bouton.core.arrays import Floats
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

LEAP = -1
_LEAP_SHARE = 0.25
_STRIDE_SHARE = 0.35


@routine
def change_gene(genes: Genes, point: Floats, column: int, step: float, state: RandomState) -> None:
    """Move a number by about `step`, pick another option, or rearrange a permutation."""
    gene = genes[column]
    if gene["low"] == gene["high"]:
        return
    if gene["kind"] == POSITION:
        other = gene["first"] + other_than(state, gene["count"], column - gene["first"])
        first, last, style = min(column, other), max(column, other), below(state, 3)
        if style == 0:
            swap(point, first, last)
        else:
            reverse(point, first, last)
        if style == 2:  # Turning all but one item back leaves that one moved.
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
def leap(genes: Genes, point: Floats, column: int, state: RandomState) -> None:
    """Change a gene by anything from a fortieth to half of its range."""
    change_gene(genes, point, column, 0.5 * math.exp(-3.0 * uniform(state)), state)


@kernel
def propose(
    genes: Genes,
    current: Floats,
    steps: Floats,
    trail: Floats,
    points: Floats,
    moves: NDArray[np.int64],
    state: RandomState,
) -> None:
    """Fill `points` with neighbours of `current`, and `moves` with the step that each one used.

    Most change one gene by its own step. A leap changes it by far more, to reach other valleys.
    A stride, whose step is the last, moves all numbers along the line between two points of the
    `trail` of earlier states: that is the way along a valley that no single gene follows.
    """
    width = len(genes)
    for row in range(len(points)):
        point = points[row]
        for column in range(width):
            point[column] = current[0, column]
        column, style = below(state, width), uniform(state)
        if style < _STRIDE_SHARE and len(trail) > 1 and genes[column]["kind"] <= INTEGER:
            one = below(state, len(trail))
            other, length = other_than(state, len(trail), one), steps[width] * normal(state)
            for column in range(width):
                if genes[column]["kind"] <= INTEGER:
                    change = length * (trail[one, column] - trail[other, column])
                    point[column] = reflected(point[column] + change)
            moves[row] = width
        elif style > 1.0 - _LEAP_SHARE:
            leap(genes, point, column, state)
            moves[row] = LEAP
        else:
            change_gene(genes, point, column, steps[column], state)
            moves[row] = column
