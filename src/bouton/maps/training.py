"""The two ways to train. In both, the neighbourhood shrinks: first order, then detail."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bouton.compute.memory import address, aligned_zeros, as_contiguous
from bouton.core.arrays import Floats, Floats32, Ints, Ints32
from bouton.maps.grid import Grid
from bouton.maps.kernels.updates import Pulls, learn_online, move_to_means, spread, tally
from bouton.maps.vectors import Points, nearest_cells, some_rows

# Float32 sums of more rows than this would lose digits.
_ROWS_A_TALLY = 2**15
_ONLINE_WORK_A_SLICE = 50_000_000
_LEAST_SAMPLE = 256
# An online map ends at this share of its first learning rate.
_LAST_RATE = 0.04


@dataclass(frozen=True)
class Schedule:
    radius: float
    final_radius: float
    learning_rate: float

    def radii(self, done: Floats | float) -> Floats:
        """`done` is the share of training that lies behind."""
        return np.asarray(self.radius * (self.final_radius / self.radius) ** done)

    def rates(self, done: Floats) -> Floats:
        return self.learning_rate * _LAST_RATE**done


def usual_epochs(rows: int, grid: Grid) -> int:
    """Enough for each cell to meet 20 rows, and for the radius to shrink in small steps."""
    return min(max(math.ceil(20 * grid.cells / rows), 12), 100)


def cell_totals(rows: Points, best: Ints32, cells: int) -> Floats32:
    """totals[cell, 0] are the sums of the cell's rows, and totals[cell, 1] the counts of values.

    One thread adds them in the rows' order, which is quick beside the search.
    """
    shape = cells, 2, rows.rows.stride

    def part(start: int) -> Floats32:
        totals, chosen = aligned_zeros(math.prod(shape)), slice(start, start + _ROWS_A_TALLY)
        tally(rows[chosen].rows, as_contiguous(best[chosen], np.int32), address(totals))
        return totals

    totals = part(0)
    for start in range(_ROWS_A_TALLY, len(rows), _ROWS_A_TALLY):
        totals += part(start)
    return totals.reshape(shape)


def _sample_size(rows: int, grid: Grid, breadth: float) -> int:
    """A neighbourhood `breadth` times as wide as the last gets as many rows from a sample."""
    size = max(math.ceil(rows / breadth**2), grid.cells, _LEAST_SAMPLE)
    return size if size < rows / 2 else rows


def train_batch(
    rows: Points, cells: Points, grid: Grid, schedule: Schedule, epochs: int, threads: int
) -> Iterator[float]:
    """Move each cell to the mean of the rows that fall near it. Yields the share that is done."""
    scratch, drawn = aligned_zeros(4 * cells.padded.size), 0
    for epoch in range(1, epochs + 1):
        # A single epoch has the final radius.
        radius = float(schedule.radii((epoch - 1) / (epochs - 1) if epochs > 1 else 1.0))
        size = _sample_size(len(rows), grid, radius / schedule.final_radius)
        sample, drawn = rows[some_rows(len(rows), size, drawn)], drawn + size
        totals = cell_totals(sample, nearest_cells(sample, cells, threads)[0], grid.cells)
        down, across = (
            as_contiguous(np.exp(far * (-0.5 / radius**2))) for far in grid.squared_offsets
        )
        pulls = Pulls(address(down), address(across), int(grid.rows), int(grid.columns))
        spread(totals_at := address(totals), totals[0].size, pulls, address(scratch))
        move_to_means(cells.rows, totals_at)
        yield epoch / epochs


def train_online(
    rows: Points,
    order: Ints,
    cells: Points,
    grid: Grid,
    schedule: Schedule,
    done: float,
    pace: float,
) -> Iterator[float]:
    """Show the rows one at a time. Each adds `pace` to the share `done`, which is yielded."""
    pulls, stretch = np.empty(2 * grid.columns), _ONLINE_WORK_A_SLICE // cells.padded.size + 1
    for start in range(0, len(order), stretch):
        part = as_contiguous(order[start : start + stretch], np.intp)
        shares = np.minimum(done + pace * np.arange(start + 1, start + len(part) + 1), 1.0)
        radii, rates = schedule.radii(shares), schedule.rates(shares)
        learn_online(rows.rows, part, radii, rates, cells.rows, *grid.squared_offsets, pulls)
        yield float(shares[-1])
