"""Batch and online training (Kohonen, 1995), with a Gaussian neighbourhood that shrinks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bouton.compute.memory import address, aligned_zeros, as_contiguous
from bouton.core.arrays import Floats, Floats32, Ints, Ints32
from bouton.maps.grid import Grid
from bouton.maps.kernels.updates import Neighbourhood, accumulate, online_steps, set_means, smooth
from bouton.maps.matching import best_matching_units
from bouton.maps.vectors import MapSnapshot, Vectors

# Float32 sums of more rows than this would lose digits.
_ROWS_PER_SUM = 2**15
_ONLINE_WORK_PER_SLICE = 50_000_000
_MIN_SAMPLE = 256
# Online training ends at this share of its first learning rate.
_FINAL_RATE = 0.04


@dataclass(frozen=True)
class DecaySchedule:
    """The neighbourhood radius and the learning rate decay exponentially as progress goes to 1."""

    radius: float
    final_radius: float
    learning_rate: float

    def radii(self, progress: Floats | float) -> Floats:
        return np.asarray(self.radius * (self.final_radius / self.radius) ** progress)

    def rates(self, progress: Floats) -> Floats:
        return self.learning_rate * _FINAL_RATE**progress


def default_epochs(rows: int, grid: Grid) -> int:
    """Enough for each unit to meet 20 rows, and for the radius to shrink in small steps."""
    return min(max(math.ceil(20 * grid.units / rows), 12), 100)


@dataclass
class MapTrainer:
    """One run of so many epochs, by either method. It changes the codebook in place."""

    rows: Vectors
    codebook: Vectors
    grid: Grid
    schedule: DecaySchedule
    epochs: int
    method: str
    progress: float = 0.0

    @property
    def epoch(self) -> int:
        """How many are complete."""
        return math.floor(self.progress * self.epochs + 1e-9)

    @property
    def radius(self) -> float:
        # A batch takes one radius for a whole epoch, and so ends at the last an epoch sooner.
        lag, done = self.method == "batch", self.progress * self.epochs
        share = max(done - lag, 0) / (self.epochs - lag) if self.epochs > lag else 1.0
        return float(self.schedule.radii(share))

    def snapshot(self) -> MapSnapshot:
        codebook = Vectors.of(self.codebook.values)
        return MapSnapshot(self.progress * self.epochs, self.radius, codebook)

    def slices(self, rng: np.random.Generator, threads: int, pauses: int) -> Iterator[bool]:
        """Yields whether an epoch has ended. Online training pauses about so often, or more."""
        rows, epochs, shared = self.rows, self.epochs, (self.codebook, self.grid, self.schedule)
        if self.method == "batch":
            for self.progress in train_batch(rows, *shared, epochs, threads):
                yield True
            return
        step, size = 1 / (epochs * len(rows)), math.ceil(epochs * len(rows) / pauses)
        for epoch in range(epochs):
            order = rng.permutation(len(rows))
            for self.progress in train_online(rows, order, *shared, epoch / epochs, step, size):
                yield self.epoch > epoch


def unit_totals(rows: Vectors, bmus: Ints32, units: int) -> Floats32:
    """totals[unit, 0] are the sums of the unit's rows, and totals[unit, 1] the counts of values.

    One thread adds them in the rows' order, which is quick beside the BMU search.
    """
    shape = units, 2, rows.view.stride

    def partial_sum(start: int) -> Floats32:
        totals, part = aligned_zeros(math.prod(shape)), slice(start, start + _ROWS_PER_SUM)
        accumulate(rows[part].view, as_contiguous(bmus[part], np.int32), address(totals))
        return totals

    totals = partial_sum(0)
    for start in range(_ROWS_PER_SUM, len(rows), _ROWS_PER_SUM):
        totals += partial_sum(start)
    return totals.reshape(shape)


def train_batch(
    rows: Vectors, codebook: Vectors, grid: Grid, schedule: DecaySchedule, epochs: int, threads: int
) -> Iterator[float]:
    """Set each codebook vector to the neighbourhood-weighted mean of the rows. Yields progress."""
    scratch, drawn = aligned_zeros(4 * codebook.padded.size), 0
    for epoch in range(1, epochs + 1):
        radius = float(schedule.radii((epoch - 1) / (epochs - 1) if epochs > 1 else 1.0))
        # One row in r² gives a neighbourhood r times as wide as the last just as many rows.
        ratio = radius / schedule.final_radius
        size = max(math.ceil(len(rows) / ratio**2), grid.units, _MIN_SAMPLE)
        size = size if size < len(rows) / 2 else len(rows)
        sample, drawn = rows.sample(size, drawn), drawn + size
        totals = unit_totals(sample, best_matching_units(sample, codebook, threads)[0], grid.units)
        y, x = (as_contiguous(np.exp(d * (-0.5 / radius**2))) for d in grid.squared_offsets)
        h = Neighbourhood(y=address(y), x=address(x), rows=grid.rows, columns=grid.columns)
        smooth(totals_at := address(totals), totals[0].size, h, address(scratch))
        set_means(codebook.view, totals_at)
        yield epoch / epochs


def train_online(
    rows: Vectors,
    order: Ints,
    codebook: Vectors,
    grid: Grid,
    schedule: DecaySchedule,
    progress: float,
    step: float,
    slice_rows: int | None = None,
) -> Iterator[float]:
    """One pass, a row at a time. Each row adds `step` to the progress, which is yielded."""
    scratch, size = np.empty(2 * grid.columns), _ONLINE_WORK_PER_SLICE // codebook.padded.size + 1
    size = min(size, slice_rows or size)
    for start in range(0, len(order), size):
        part = as_contiguous(order[start : start + size], np.intp)
        times = np.minimum(progress + step * np.arange(start + 1, start + len(part) + 1), 1.0)
        radii, rates = schedule.radii(times), schedule.rates(times)
        online_steps(rows.view, part, radii, rates, codebook.view, *grid.squared_offsets, scratch)
        yield float(times[-1])
