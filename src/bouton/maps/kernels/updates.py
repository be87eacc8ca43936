"""The batch and online updates of the codebook. Missing values (NaN) update nothing.

The Gaussian neighbourhood function is separable: it is a factor in y times a factor in x. The
factor in x depends on a unit's slot: its column, and whether its row is odd, as odd rows of
hexagons are shifted.
"""

import math

import numpy as np
from numpy.typing import NDArray

from bouton.compute.gemm import PANEL, Matrix, Prefetch, matmul
from bouton.compute.jit import kernel, routine
from bouton.compute.memory import flush_denormals, load, restore_denormals, store
from bouton.compute.processor import LANES
from bouton.compute.records import Record
from bouton.compute.vector import where
from bouton.maps.kernels.matching import VectorsView, exact_bmus

# A unit whose rows weigh less than this stays where it is: their mean would be mostly rounding.
_MIN_WEIGHT = 1e-25
# An online step at a lower rate than this is not worth taking.
_MIN_STEP = 1e-6


class Neighbourhood(Record):
    """The addresses of the factors y[row, row] and x[slot, slot]."""

    y: int
    x: int
    rows: int
    columns: int


@kernel
def accumulate(rows: VectorsView, bmus: NDArray[np.int32], totals: int) -> None:
    """Add each row to totals[its BMU]: first the sums of the values, then their counts."""
    for row in range(rows.height):
        at, sums = rows.at + row * rows.stride, totals + bmus[row] * 2 * rows.stride
        counts = sums + rows.stride
        for lane in range(0, rows.stride, LANES):
            value = load(at + lane)
            store(sums + lane, load(sums + lane) + where(value == value, value, 0.0))
            store(counts + lane, load(counts + lane) + where(value == value, 1.0, 0.0))


@routine
def _matmul_panels(
    out: Matrix, left: Matrix, step: int, right: Matrix, rows: int, columns: int, depth: int
) -> None:
    for first in range(0, columns, PANEL):
        matmul(
            Matrix(out.at + first, out.stride), left, step, Matrix(right.at + first, right.stride),
            rows, min(PANEL, columns - first), depth, False, 0, Prefetch(0, 0, 0, 0),
        )  # fmt: skip


@kernel
def smooth(totals: int, width: int, h: Neighbourhood, scratch: int) -> None:
    """Replace each unit's totals by the neighbourhood-weighted sum of all units' totals.

    In two passes, which cost units × sides and not units × units. `scratch` is twice the totals.
    """
    mode = flush_denormals()
    rows, slots, line = h.rows, 2 * h.columns, h.columns * width
    for odd in range(2):
        out, source = Matrix(scratch + odd * line, 2 * line), Matrix(totals + odd * line, 2 * line)
        _matmul_panels(out, Matrix(h.y + odd, rows), 2, source, rows, line, (rows + 1 - odd) // 2)
    for row in range(rows):
        out, source = Matrix(totals + row * line, width), Matrix(scratch + row * 2 * line, width)
        across = Matrix(h.x + row % 2 * h.columns * slots, slots)
        _matmul_panels(out, across, 1, source, h.columns, width, slots)
    restore_denormals(mode)


@kernel
def set_means(codebook: VectorsView, totals: int) -> None:
    for unit in range(codebook.height):
        at, sums = codebook.at + unit * codebook.stride, totals + unit * 2 * codebook.stride
        for lane in range(0, codebook.stride, LANES):
            count = load(sums + codebook.stride + lane)
            mean = load(sums + lane) / count
            store(at + lane, where(count > _MIN_WEIGHT, mean, load(at + lane)))


@kernel
def online_steps(
    rows: VectorsView,
    order: NDArray[np.intp],
    radii: NDArray[np.float64],
    rates: NDArray[np.float64],
    codebook: VectorsView,
    dy2: NDArray[np.float64],
    dx2: NDArray[np.float64],
    x_factors: NDArray[np.float64],
) -> None:
    """Kohonen's rule, w += rate * h * (x - w). `x_factors` is scratch space for each slot."""
    columns = len(dx2) // 2
    for step in range(len(order)):
        at, decay = rows.at + order[step] * rows.stride, -0.5 / radii[step] ** 2
        bmu_row, bmu_column = divmod(exact_bmus(at, codebook)[0], columns)
        for slot in range(len(dx2)):
            x_factors[slot] = math.exp(decay * dx2[bmu_row % 2 * columns + bmu_column, slot])
        for row in range(len(dy2)):
            row_rate = rates[step] * math.exp(decay * dy2[bmu_row, row])
            for column in range(columns if row_rate > _MIN_STEP else 0):
                rate = row_rate * x_factors[row % 2 * columns + column]
                unit = codebook.at + (row * columns + column) * codebook.stride
                for lane in range(0, codebook.stride if rate > _MIN_STEP else 0, LANES):
                    weight = load(unit + lane)
                    error = load(at + lane) - weight
                    store(unit + lane, weight + where(error == error, error * rate, 0.0))
