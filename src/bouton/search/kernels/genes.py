"""The encoding of a point as a row of genes, each from 0 to 1.

Integers own equal cells of that range. A choice is the index of its option, and a permutation has
a gene for each position, which holds the index of the item there.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bouton.compute.jit import inline, kernel, routine
from bouton.core.arrays import Floats

Genes: TypeAlias = NDArray[np.void]
Gene: TypeAlias = Any

REAL, INTEGER, CHOICE, POSITION = range(4)

GENE = np.dtype(
    [
        ("kind", np.int64),
        ("log", np.int64),
        ("first", np.int64),  # A variable's genes are first to first + count - 1.
        ("count", np.int64),
        ("low", np.float64),
        ("high", np.float64),
        ("at_zero", np.float64),  # The ends of the gene's range, on the variable's own scale.
        ("at_one", np.float64),
        ("start_unit", np.float64),  # The start is kept, as rounding would not give it back.
        ("start_value", np.float64),
    ]
)


@routine
def value_of(gene: Gene, unit: float) -> float:
    value: float = (1.0 - unit) * gene["at_zero"] + unit * gene["at_one"]
    if unit == gene["start_unit"]:
        value = gene["start_value"]
    elif unit <= 0.0 or unit >= 1.0:
        value = gene["low"] if unit <= 0.0 else gene["high"]
    elif gene["log"]:
        value = math.exp(value)
    if gene["kind"] != REAL:
        value = np.floor(value + 0.5)
    # Written so that even a NaN lands inside the bounds.
    value = value if value > gene["low"] else gene["low"]
    return value if value < gene["high"] else gene["high"]


@routine
def unit_of(gene: Gene, value: float) -> float:
    # Halves, because the span between the widest bounds would overflow.
    span: float = gene["at_one"] / 2 - gene["at_zero"] / 2
    offset: float = (math.log(value) if gene["log"] else value) / 2 - gene["at_zero"] / 2
    return offset / span if span > 0 else 0.5


@inline
def reflected(unit: float) -> float:
    """Mirror a gene that has left its range back into it."""
    return abs(unit - 2.0 * math.floor(unit / 2.0 + 0.5))


@kernel
def decode(genes: Genes, points: Floats, values: Floats) -> None:
    for row in range(len(points)):
        for column in range(len(genes)):
            values[row, column] = value_of(genes[column], points[row, column])


@kernel
def center_in_cells(genes: Genes, points: Floats) -> None:
    """Move each gene of an integer to the centre of its cell."""
    for column in range(len(genes)):
        gene = genes[column]
        if gene["kind"] != REAL:
            for row in range(len(points)):
                points[row, column] = unit_of(gene, value_of(gene, points[row, column]))
