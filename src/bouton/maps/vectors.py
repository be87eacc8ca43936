"""Rows and codebook vectors, laid out for the kernels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bouton.compute.memory import address, aligned_zeros, round_up
from bouton.compute.processor import LANES
from bouton.core.arrays import Floats32, Ints
from bouton.core.checks import require_memory
from bouton.files.table import Table
from bouton.maps.kernels.matching import VectorsView


@dataclass(frozen=True)
class Vectors:
    padded: Floats32
    """Contiguous, with each row padded with zeros to a multiple of the SIMD width."""
    width: int

    @classmethod
    def zeros(cls, count: int, width: int) -> Self:
        stride = round_up(width, LANES)
        what = f"A table of {count:,} rows and {width:,} columns"
        require_memory(4 * count * stride, what, "Use fewer, or give it to partial_fit in parts.")
        return cls(aligned_zeros(count * stride).reshape(count, stride), width)

    @classmethod
    def of(cls, values: NDArray[Any]) -> Self:
        vectors = cls.zeros(*values.shape)
        vectors.values[:] = values
        return vectors

    def __reduce__(self) -> tuple[Any, ...]:
        # Another processor may pad differently, and a copy has another address.
        return self.of, (self.values,)

    def __len__(self) -> int:
        return len(self.padded)

    def __getitem__(self, index: slice | Ints) -> "Vectors":
        if isinstance(index, slice):
            # Reuse the cached view: finding an address is slow beside a small map's epoch.
            is_all = index.indices(len(self)) == (0, len(self), 1)
            return self if is_all else Vectors(self.padded[index], self.width)
        return Vectors(self.padded.take(index, axis=0), self.width)

    def sample(self, size: int, skip: int = 0) -> "Vectors":
        return self[sample_indices(len(self), size, skip)]

    @property
    def values(self) -> Floats32:
        return self.padded[:, : self.width]

    @cached_property
    def view(self) -> VectorsView:
        height, stride = self.padded.shape
        return VectorsView(at=address(self.padded), height=height, width=self.width, stride=stride)


class EncodedRows(NamedTuple):
    vectors: Vectors
    """In the map's feature space, with NaN where a value is missing."""
    values: NDArray[Any]
    """values[row, column], on the original scale."""
    table: Table | None = None


class MapSnapshot(NamedTuple):
    epoch: float
    radius: float
    codebook: Vectors


def sample_indices(count: int, size: int, skip: int = 0) -> slice | Ints:
    """The golden-ratio sequence: even like a fixed stride, but safe on periodic data."""
    if count <= size:
        return slice(None)
    turns = np.arange(skip, skip + size) * ((5**0.5 - 1) / 2)
    return np.asarray((turns - np.floor(turns)) * count, np.intp)
