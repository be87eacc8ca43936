"""Move the cells towards the rows: all at once, or a row at a time. Gaps move nothing.

A cell's pull on another is a Gaussian of their distance on the grid, and so the product of a
factor down and a factor across. The factor across depends on each cell's lane: its column, and
whether its row is odd, as odd rows of hexagons are shifted.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bouton.compute.gemm import PANEL, Matrix, Prefetch, matmul
from bouton.compute.jit import kernel, routine
from bouton.compute.memory import flush_denormals, load, restore_denormals, store
from bouton.compute.processor import LANES
from bouton.compute.vector import where
from bouton.maps.kernels.matching import Rows, nearest_two

# A cell that rows pull on less than this stays where it is: their mean would be mostly rounding.
_FAINTEST_PULL = 1e-25
# An online step smaller than this share of the way is not worth taking.
_SMALLEST_STEP = 1e-6


class Pulls(NamedTuple):
    """The addresses of the factors down[row, row] and across[lane, lane]."""

    down: int
    across: int
    rows: int
    columns: int


@kernel
def tally(rows: Rows, best: NDArray[np.int32], totals: int) -> None:
    """Add each row to totals[its cell]: first the sums of the values, then their counts."""
    for row in range(rows.height):
        at, sums = rows.at + row * rows.stride, totals + best[row] * 2 * rows.stride
        counts = sums + rows.stride
        for lane in range(0, rows.stride, LANES):
            value = load(at + lane)
            store(sums + lane, load(sums + lane) + where(value == value, value, 0.0))
            store(counts + lane, load(counts + lane) + where(value == value, 1.0, 0.0))


@routine
def _product(
    out: Matrix, left: Matrix, step: int, right: Matrix, rows: int, columns: int, depth: int
) -> None:
    for first in range(0, columns, PANEL):
        matmul(
            Matrix(out.at + first, out.stride), left, step, Matrix(right.at + first, right.stride),
            rows, min(PANEL, columns - first), depth, False, 0, Prefetch(0, 0, 0, 0),
        )  # fmt: skip


@kernel
def spread(totals: int, width: int, pulls: Pulls, scratch: int) -> None:
    """Replace each cell's totals by those of all cells, weighed by their pull on it.

    In two passes, which cost cells × sides and not cells × cells. `scratch` is twice the totals.
    """
    mode = flush_denormals()
    rows, lanes, line = pulls.rows, 2 * pulls.columns, pulls.columns * width
    for odd in range(2):
        out, source = Matrix(scratch + odd * line, 2 * line), Matrix(totals + odd * line, 2 * line)
        _product(out, Matrix(pulls.down + odd, rows), 2, source, rows, line, (rows + 1 - odd) // 2)
    for row in range(rows):
        out, source = Matrix(totals + row * line, width), Matrix(scratch + row * 2 * line, width)
        across = Matrix(pulls.across + row % 2 * pulls.columns * lanes, lanes)
        _product(out, across, 1, source, pulls.columns, width, lanes)
    restore_denormals(mode)


@kernel
def move_to_means(cells: Rows, totals: int) -> None:
    for cell in range(cells.height):
        at, sums = cells.at + cell * cells.stride, totals + cell * 2 * cells.stride
        for lane in range(0, cells.stride, LANES):
            count = load(sums + cells.stride + lane)
            mean = load(sums + lane) / count
            store(at + lane, where(count > _FAINTEST_PULL, mean, load(at + lane)))


@kernel
def learn_online(
    rows: Rows,
    order: NDArray[np.intp],
    radii: NDArray[np.float64],
    rates: NDArray[np.float64],
    cells: Rows,
    down: NDArray[np.float64],
    across: NDArray[np.float64],
    pulls: NDArray[np.float64],
) -> None:
    """Kohonen's rule. `down` and `across` are squared distances; `pulls` is room for each lane."""
    columns = len(across) // 2
    for step in range(len(order)):
        at, fade = rows.at + order[step] * rows.stride, -0.5 / radii[step] ** 2
        best_row, best_column = divmod(nearest_two(at, cells)[0], columns)
        for lane in range(len(across)):
            pulls[lane] = math.exp(fade * across[best_row % 2 * columns + best_column, lane])
        for row in range(len(down)):
            rate = rates[step] * math.exp(fade * down[best_row, row])
            for column in range(columns if rate > _SMALLEST_STEP else 0):
                share = rate * pulls[row % 2 * columns + column]
                cell = cells.at + (row * columns + column) * cells.stride
                for lane in range(0, cells.stride if share > _SMALLEST_STEP else 0, LANES):
                    weight = load(cell + lane)
                    way = load(at + lane) - weight
                    store(cell + lane, weight + where(way == way, way * share, 0.0))
