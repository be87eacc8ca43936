"""The lattice of units. Training, errors and plots all take their distances from it."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from bouton.core.arrays import Bools, Floats, Ints, Ints32
from bouton.core.checks import one_of, whole
from bouton.core.errors import InputError

# The distance between rows, and the shift of odd rows, that put each neighbour at a distance of 1.
LATTICES = {"hexagonal": (math.sqrt(0.75), 0.5), "rectangular": (1.0, 0.0)}
_MAX_SIDE, _MAX_UNITS = 1000, 100_000
# Beyond these, a map gets slower and its plots no clearer.
_MAX_DEFAULT_UNITS, _MAX_DEFAULT_ASPECT = 1600, 2.0


@dataclass(frozen=True)
class Grid:
    """Units are numbered row by row, from 0. A grid that wraps is a torus."""

    rows: int
    columns: int
    kind: str = "hexagonal"
    wrap: bool = False

    def __post_init__(self) -> None:
        one_of("grid", self.kind, LATTICES)
        longest = max(whole("Each side of shape", side) for side in self.shape)
        if longest > _MAX_SIDE or self.units > _MAX_UNITS:
            raise InputError(
                f"A map of {self} units is too large. The most is {_MAX_UNITS:,} units, and "
                f"{_MAX_SIDE:,} on a side."
            )
        if self.wrap and self.kind == "hexagonal" and self.rows > 1 and self.rows % 2:
            raise InputError(
                f"Hexagons wrap round only with an even number of rows, not {self.rows}. "
                f"Use the shape {self.rows + 1}x{self.columns}."
            )

    @classmethod
    def default(cls, examples: int, deviations: Floats, kind: str, wrap: bool) -> Self:
        """Vesanto's rule: 5 √examples units, with the aspect ratio of the principal plane."""
        units = min(5 * math.sqrt(examples), _MAX_DEFAULT_UNITS)
        long, short = deviations
        aspect = long / short if long < _MAX_DEFAULT_ASPECT * short else _MAX_DEFAULT_ASPECT
        rows = max(2, round(math.sqrt(units / aspect / LATTICES[kind][0])))
        rows += rows % 2 * wrap
        return cls(rows, max(2, round(units / rows)), kind, wrap)

    def __str__(self) -> str:
        return f"{self.rows} × {self.columns}"

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def units(self) -> int:
        return self.rows * self.columns

    @cached_property
    def positions(self) -> Floats:
        """positions[unit] is (x, y), with y pointing down."""
        pitch, shift = LATTICES[self.kind]
        row, column = np.divmod(np.arange(self.units), self.columns)
        return np.column_stack([column + row % 2 * shift, row * pitch])

    def offsets(self, starts: Ints | Ints32, ends: Ints | Ints32) -> Floats:
        """The shortest (dx, dy) from unit to unit."""
        offsets = self.positions.take(ends, axis=0) - self.positions.take(starts, axis=0)
        if self.wrap:
            period = np.array([self.columns, self.rows * LATTICES[self.kind][0]])
            offsets -= period * np.round(offsets / period)
        return offsets

    def are_neighbours(self, units: Ints | Ints32, others: Ints | Ints32) -> Bools:
        """Neighbours lie at a distance of 1, and so share a side."""
        offsets = self.offsets(units, others)
        return np.asarray(abs(offsets[..., 0] ** 2 + offsets[..., 1] ** 2 - 1) < 1e-6)

    @cached_property
    def links(self) -> Ints:
        """Shape (2, links): every pair of neighbours, in both orders."""
        units = np.arange(self.units)
        row, column = np.divmod(units, self.columns)
        candidates = [
            (units, (row + dy) % self.rows * self.columns + (column + dx) % self.columns)
            for dy, dx in product((-1, 0, 1), repeat=2)
        ]
        pairs = np.unique(np.hstack(candidates), axis=1)
        return pairs[:, self.are_neighbours(*pairs)]

    @cached_property
    def squared_offsets(self) -> tuple[Floats, Floats]:
        """dy² between rows, and dx² between the units of an even row and an odd row."""
        row_starts = np.arange(0, self.units, self.columns)
        two_rows = np.arange(2 * self.columns) % self.units
        dy = self.offsets(row_starts[:, None], row_starts)[..., 1]
        return dy**2, self.offsets(two_rows[:, None], two_rows)[..., 0] ** 2
