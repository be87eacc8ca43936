"""Rows or cells as the kernels take them, and the search for each row's nearest cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bouton.compute.gemm import PANEL
from bouton.compute.memory import address, aligned_zeros, round_up
from bouton.compute.processor import LANES
from bouton.compute.threads import run_round_robin
from bouton.core.arrays import Floats, Floats32, Ints
from bouton.core.checks import require_memory
from bouton.maps.kernels.matching import Rows, match, measure, scratch_size, write_terms

# Products in a slice of work: some milliseconds, which is worth waking a thread for.
_WORK_A_SLICE = 200_000_000


@dataclass(frozen=True)
class Points:
    padded: Floats32
    """Contiguous, with each row filled up to whole vectors."""
    width: int

    @classmethod
    def zeros(cls, count: int, width: int) -> Self:
        stride = round_up(width, LANES)
        what = f"A table of {count:,} rows and {width:,} columns"
        require_memory(4 * count * stride, what, "Use fewer, or give it to partial_fit in parts.")
        return cls(aligned_zeros(count * stride).reshape(count, stride), width)

    @classmethod
    def of(cls, values: NDArray[Any]) -> Self:
        points = cls.zeros(*values.shape)
        points.values[:] = values
        return points

    def __reduce__(self) -> tuple[Any, ...]:
        # Another processor may pad differently, and a copy has another address.
        return self.of, (self.values,)

    def __len__(self) -> int:
        return len(self.padded)

    def __getitem__(self, chosen: slice | Ints) -> "Points":
        if isinstance(chosen, slice):
            # Finding an address is slow beside a small map's epoch, and this one is known.
            is_all = chosen.indices(len(self)) == (0, len(self), 1)
            return self if is_all else Points(self.padded[chosen], self.width)
        return Points(self.padded.take(chosen, axis=0), self.width)

    @property
    def values(self) -> Floats32:
        return self.padded[:, : self.width]

    @cached_property
    def rows(self) -> Rows:
        return Rows(address(self.padded), len(self), self.width, self.padded.shape[1])


class Matches(NamedTuple):
    best: NDArray[np.int32]
    """Each row's nearest cell; -1 for a row without any value."""
    second: NDArray[np.int32]
    distances: Floats
    """Over the values that the row has."""
    known: NDArray[np.int32]
    """How many values the row has."""


def some_rows(count: int, most: int, skipped: int = 0) -> slice | Ints:
    """Spread evenly, but at no fixed stride, which a table's own rhythm might share."""
    if count <= most:
        return slice(None)
    turns = np.arange(skipped, skipped + most) * ((5**0.5 - 1) / 2)
    return np.asarray((turns - np.floor(turns)) * count, np.intp)


def nearest_cells(rows: Points, cells: Points, threads: int) -> NDArray[np.int32]:
    """The nearest cell for each row and, below, the next nearest."""
    found = np.empty((2, len(rows)), np.int32)
    terms = np.empty((len(cells), 1 + 2 * cells.width), np.float32)
    write_terms(cells.rows, terms_at := address(terms))
    # The slices are the same for any number of threads, and so are the results.
    stretch = round_up(_WORK_A_SLICE // (len(cells) * (cells.width + 8)) + 1, PANEL)
    starts = range(0, len(rows), stretch)

    def job(own_starts: range) -> Iterator[None]:
        scratch = aligned_zeros(scratch_size(rows.rows.stride))
        for start in own_starts:
            part = slice(start, start + stretch)
            best, second = found[0, part], found[1, part]
            match(rows[part].rows, cells.rows, terms_at, address(scratch), best, second)
            yield

    if min(threads, len(starts)) > 1:
        run_round_robin([job(starts[thread::threads]) for thread in range(threads)], threads)
    else:
        list(job(starts))
    return found


def matches(rows: Points, cells: Points, threads: int) -> Matches:
    best, second = nearest_cells(rows, cells, threads)
    distances, known = np.empty(len(rows)), np.empty(len(rows), np.int32)
    measure(rows.rows, cells.rows, best, distances, known)
    best[known == 0], distances[known == 0] = -1, np.nan
    return Matches(best, second, distances, known)
