"""The feature space of a bare array: its numbers unscaled, with NaN for missing values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bouton.core.arrays import Floats, Ints32
from bouton.core.errors import InputError, counted
from bouton.core.masks import with_nan_for_masked
from bouton.core.notices import emit
from bouton.core.wording import plain_number
from bouton.files.options import ReadOptions
from bouton.files.table import read
from bouton.maps.training import unit_totals
from bouton.maps.vectors import EncodedRows, Vectors, sample_indices
from bouton.preprocessing.arrays import is_bare_rows

_VALUES_PER_SLICE, _SAMPLE_SIZE = 2**15, 101
# The square of a larger value would overflow float32.
_MAX_VALUE = 1e15


def as_matrix(data: Any) -> NDArray[Any]:
    try:
        array = np.atleast_2d(with_nan_for_masked(data))
        array = array if array.dtype.kind in "fiuc" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Rows without names must be numbers, in rows of one length ({error}). Give text as "
            "a frame with named columns."
        ) from error
    if array.dtype.kind == "c":
        raise InputError("A map needs real numbers. Give complex ones as two columns each.")
    if array.ndim != 2 or not array.size:
        raise InputError(f"A map needs rows of numbers, not an array of the shape {array.shape}.")
    return array


@dataclass(frozen=True)
class ArraySpace:
    """Kernels see (x - origin) / scale, which keeps distances in proportion and suits float32."""

    origin: Floats
    scale: float

    @classmethod
    def fit(cls, array: NDArray[Any]) -> Self:
        """The origin is a sample's median, and the scale a power of two near its spread."""
        sample = array[sample_indices(len(array), _SAMPLE_SIZE)].astype(np.float64)
        sample[np.isinf(sample)] = np.nan
        middle = (~np.isnan(sample)).sum(axis=0) // 2
        origin = np.sort(sample, axis=0)[middle, np.arange(len(middle))]
        if (unseen := np.isnan(origin)).any():
            origin[unseen] = np.nan_to_num(np.fmin.reduce(array[:, unseen]), neginf=0, posinf=0)
        deviations = np.fmax.reduce(abs(sample - origin), axis=1)
        deviations = np.sort(deviations[deviations > 0])
        spread = deviations[len(deviations) // 2] if len(deviations) else 1.0
        return cls(origin, math.ldexp(0.5, math.frexp(spread)[1]))

    @property
    def names(self) -> list[str]:
        return [f"x{column}" for column in range(len(self.origin))]

    def encode(self, data: Any, options: ReadOptions) -> EncodedRows:
        """The columns of a file or frame count by position."""
        table = None
        if not is_bare_rows(data):
            table = read(data, options)
            emit(*table.notices)
            data = table.frame.to_numpy()
        array, width = as_matrix(data), len(self.origin)
        if array.shape[1] != width:
            raise InputError(
                f"The map was trained on an array of {counted(width, 'column')}, and these rows "
                f"have {array.shape[1]:,}."
            )
        vectors, size = Vectors.zeros(*array.shape), _VALUES_PER_SLICE // width + 1
        for start in range(0, len(array), size):
            part = array[start : start + size]
            if np.isinf(part).any():
                row, column = np.argwhere(np.isinf(part))[0]
                raise InputError(f"X[{start + row}, {column}] is infinite. Use NaN for no value.")
            scaled = (part - self.origin) / self.scale
            vectors.values[start : start + size] = scaled.clip(-_MAX_VALUE, _MAX_VALUE, out=scaled)
        return EncodedRows(vectors, array, table)

    def decode(self, codebook: Vectors) -> Floats:
        return self.origin + codebook.values.astype(np.float64) * self.scale

    weights = decode

    def prototypes(self, codebook: Vectors) -> pl.DataFrame:
        return pl.DataFrame(self.decode(codebook), self.names, orient="row")

    def totals(self, rows: EncodedRows, bmus: Ints32, units: int) -> Floats:
        """As `unit_totals`, on the original scale."""
        totals = unit_totals(rows.vectors, np.maximum(bmus, 0), units)[..., : len(self.origin)]
        sums, counts = totals.astype(np.float64).transpose(1, 0, 2)
        return np.stack([sums * self.scale + counts * self.origin, counts], axis=1)

    def format(self, feature: int, value: float) -> str:
        return plain_number(value)

    def one_per_column(self, features: list[int]) -> list[int]:
        """Each feature is a column of its own."""
        return features

    def impute(self, rows: EncodedRows, codebook: Vectors, bmus: Ints32) -> NDArray[Any]:
        filled = rows.values.astype(np.result_type(rows.values, 1.0))
        row, column = np.nonzero(np.isnan(filled))
        filled[row, column] = self.decode(codebook)[bmus[row], column]
        return filled

    def to_json(self) -> dict[str, Any]:
        return {"origin": self.origin.tolist(), "unit": self.scale}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(np.array(saved["origin"], np.float64).ravel(), float(saved["unit"]))
