"""The space of a bare array: its numbers as they are, with NaN for a gap."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bouton.core.arrays import Floats, Ints32
from bouton.core.errors import InputError, counted
from bouton.core.masks import with_nan_for_masked
from bouton.core.notices import emit
from bouton.core.wording import plain_number
from bouton.files.options import ReadOptions
from bouton.files.table import Table, read
from bouton.maps.training import cell_totals
from bouton.maps.vectors import Points, some_rows
from bouton.preprocessing.table import is_bare_rows

_VALUES_A_SLICE, _SAMPLE = 2**15, 101
# In units. The square of anything further would overflow float32.
_FURTHEST = 1e15


class Taken(NamedTuple):
    """Rows that a space has taken in."""

    points: Points
    values: NDArray[Any]
    """values[row, column], in the data's own units."""
    table: Table | None = None


def as_numbers(data: Any) -> NDArray[Any]:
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
    """Kernels see (x - origin) / unit, which changes no proportion and suits float32."""

    origin: Floats
    unit: float

    @classmethod
    def around(cls, array: NDArray[Any]) -> Self:
        sample = array[some_rows(len(array), _SAMPLE)].astype(np.float64)
        sample[np.isinf(sample)] = np.nan
        middle = (~np.isnan(sample)).sum(axis=0) // 2
        origin = np.sort(sample, axis=0)[middle, np.arange(len(middle))]
        if (unseen := np.isnan(origin)).any():
            origin[unseen] = np.nan_to_num(np.fmin.reduce(array[:, unseen]), neginf=0, posinf=0)
        reaches = np.fmax.reduce(abs(sample - origin), axis=1)
        reaches = np.sort(reaches[reaches > 0])
        usual = reaches[len(reaches) // 2] if len(reaches) else 1.0
        return cls(origin, math.ldexp(0.5, math.frexp(usual)[1]))

    @property
    def names(self) -> list[str]:
        return [f"x{column}" for column in range(len(self.origin))]

    def take(self, data: Any, options: ReadOptions) -> Taken:
        """The columns of a file or frame count by position."""
        table = None
        if not is_bare_rows(data):
            table = read(data, options)
            emit(*table.notices)
            data = table.frame.to_numpy()
        array, width = as_numbers(data), len(self.origin)
        if array.shape[1] != width:
            raise InputError(
                f"The map learned from an array of {counted(width, 'column')}, and these rows "
                f"have {array.shape[1]:,}."
            )
        points, stretch = Points.zeros(*array.shape), _VALUES_A_SLICE // width + 1
        for start in range(0, len(array), stretch):
            part = array[start : start + stretch]
            if np.isinf(part).any():
                row, column = np.argwhere(np.isinf(part))[0]
                raise InputError(f"X[{start + row}, {column}] is infinite. Write a gap as NaN.")
            scaled = (part - self.origin) / self.unit
            points.values[start : start + stretch] = scaled.clip(-_FURTHEST, _FURTHEST, out=scaled)
        return Taken(points, array, table)

    def in_units(self, cells: Points) -> Floats:
        return self.origin + cells.values.astype(np.float64) * self.unit

    weights = in_units

    def prototypes(self, cells: Points) -> pl.DataFrame:
        return pl.DataFrame(self.in_units(cells), self.names, orient="row")

    def totals(self, taken: Taken, best: Ints32, cells: int) -> Floats:
        """As `cell_totals`, in the data's units."""
        totals = cell_totals(taken.points, np.maximum(best, 0), cells)[..., : len(self.origin)]
        sums, counts = totals.astype(np.float64).transpose(1, 0, 2)
        return np.stack([sums * self.unit + counts * self.origin, counts], axis=1)

    def excess(self, values: NDArray[Any], feature: int) -> float:
        """Nothing is squashed."""
        return 0.0

    def text(self, feature: int, value: float) -> str:
        return plain_number(value)

    def is_share(self, feature: int) -> bool:
        return False

    def column_of(self, feature: int) -> int:
        return feature

    def fill(self, taken: Taken, cells: Points, best: Ints32) -> NDArray[Any]:
        filled = taken.values.astype(np.result_type(taken.values, 1.0))
        rows, columns = np.nonzero(np.isnan(filled))
        filled[rows, columns] = self.in_units(cells)[best[rows], columns]
        return filled

    def to_json(self) -> dict[str, Any]:
        return {"origin": self.origin.tolist(), "unit": self.unit}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(np.array(saved["origin"], np.float64).ravel(), float(saved["unit"]))
