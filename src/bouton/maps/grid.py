"""Where the cells lie. Training, errors and pictures all take their distances from here."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Floats, Ints, Ints32
from bouton.core.checks import one_of, whole
from bouton.core.errors import InputError

# The distance between rows, and the shift of odd rows, that put each neighbour at a distance of 1.
LATTICES = {"hexagonal": (math.sqrt(0.75), 0.5), "rectangular": (1.0, 0.0)}
LONGEST_SIDE, MOST_CELLS = 1000, 100_000
# Beyond these, a map that sizes itself gets slower and its pictures no clearer.
_MOST_CELLS_BY_DEFAULT, _MOST_STRETCH = 1600, 2.0


@dataclass(frozen=True)
class Grid:
    """Cells are numbered row by row, from 0."""

    rows: int
    columns: int
    kind: str = "hexagonal"
    wrap: bool = False

    def __post_init__(self) -> None:
        one_of("grid", self.kind, LATTICES)
        longest = max(whole("Each side of shape", side) for side in self.shape)
        if longest > LONGEST_SIDE or self.cells > MOST_CELLS:
            raise InputError(
                f"A map of {self} cells is too large. The most is {MOST_CELLS:,} cells, and "
                f"{LONGEST_SIDE:,} on a side."
            )
        if self.wrap and self.kind == "hexagonal" and self.rows > 1 and self.rows % 2:
            raise InputError(
                f"Hexagons wrap round only with an even number of rows, not {self.rows}. "
                f"Use the shape {self.rows + 1}x{self.columns}."
            )

    @classmethod
    def fitting(cls, examples: int, spreads: Floats, kind: str, wrap: bool) -> Self:
        """About 5 √examples cells, with sides in the ratio of the two principal spreads."""
        cells = min(5 * math.sqrt(examples), _MOST_CELLS_BY_DEFAULT)
        long, short = spreads
        stretch = long / short if long < _MOST_STRETCH * short else _MOST_STRETCH
        rows = max(2, round(math.sqrt(cells / stretch / LATTICES[kind][0])))
        rows += rows % 2 * bool(wrap)
        return cls(rows, max(2, round(cells / rows)), kind, wrap)

    def __str__(self) -> str:
        return f"{self.rows} × {self.columns}"

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def cells(self) -> int:
        return self.rows * self.columns

    @cached_property
    def positions(self) -> Floats:
        """positions[cell] is (across, down)."""
        pitch, shift = LATTICES[self.kind]
        row, column = np.divmod(np.arange(self.cells), self.columns)
        return np.column_stack([column + row % 2 * shift, row * pitch])

    def offsets(self, origins: Ints | Ints32, ends: Ints | Ints32) -> Floats:
        """The shortest way from cell to cell, as (across, down)."""
        ways = self.positions.take(ends, axis=0) - self.positions.take(origins, axis=0)
        if self.wrap:
            period = np.array([self.columns, self.rows * LATTICES[self.kind][0]])
            ways -= period * np.round(ways / period)
        return ways

    def are_neighbours(self, cells: Ints | Ints32, others: Ints | Ints32) -> NDArray[np.bool]:
        """Neighbours lie at a distance of 1, and so share a side."""
        ways = self.offsets(cells, others)
        return np.asarray(abs(ways[..., 0] ** 2 + ways[..., 1] ** 2 - 1) < 1e-6)

    @cached_property
    def links(self) -> Ints:
        """The cells and, below them, their neighbours. Each pair stands both ways round."""
        cells = np.arange(self.cells)
        row, column = np.divmod(cells, self.columns)
        around = [
            (cells, (row + down) % self.rows * self.columns + (column + across) % self.columns)
            for down, across in product((-1, 0, 1), repeat=2)
        ]
        pairs = np.unique(np.hstack(around), axis=1)
        return pairs[:, self.are_neighbours(*pairs)]

    @cached_property
    def squared_offsets(self) -> tuple[Floats, Floats]:
        """Down, from row to row; and across, among the cells of an even row and an odd row."""
        heads = np.arange(0, self.cells, self.columns)
        lanes = np.arange(2 * self.columns) % self.cells
        down = self.offsets(heads[:, None], heads)[..., 1]
        return down**2, self.offsets(lanes[:, None], lanes)[..., 0] ** 2
