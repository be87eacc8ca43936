"""Encoders of numbers and of booleans."""

import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.core.wording import plain_number
from bouton.export.graph import Graph
from bouton.preprocessing.encoders.base import OnnxColumn
from bouton.preprocessing.encoders.ordered import OrderedEncoder
from bouton.preprocessing.encoders.reader import ColumnReader
from bouton.preprocessing.steps import Step

_TAIL = 20


class NumberEncoder(OrderedEncoder):
    kind, meaning, plain_types = "number", "A number", (float, int, np.float64)

    @classmethod
    def accepts(cls, dtype: pl.DataType) -> bool:
        return dtype.is_numeric() or dtype in (pl.Duration, pl.Null)

    def transform_values(self, values: Iterable[object]) -> Sequence[float] | Floats | None:
        if not (isinstance(values, np.ndarray) and values.dtype.kind in "fiu"):
            return super().transform_values(values)
        known = values[values == values]
        extremes = [known.min(), known.max()] if len(known) else []
        extremes += [None] * (len(known) < len(values))
        return None if super().transform_values(extremes) is None else values

    def with_limits(self, cells: Floats, matters: bool) -> Self:
        encoder, known = super().with_limits(cells, matters), np.sort(cells[~np.isnan(cells)])
        if self.low == self.high:
            return encoder
        (low, lowest), (high, highest) = _tail_limits(-known[::-1]), _tail_limits(known)
        return replace(encoder, limits=(-low, high), outer_limits=(-lowest, highest))

    def inverse_transform(self, cells: Floats) -> pl.Series:
        return pl.Series(self.name, cells, nan_to_null=True)

    def to_python(self, cell: float) -> int | float:
        return int(cell) if self.whole and cell == int(cell) else float(cell)

    @property
    def resolution(self) -> float:
        return float(self.whole)

    def format(self, cell: float) -> str:
        return plain_number(cell)

    def _describe_values(self) -> str:
        return f"number, {self.format(self.low)} to {self.format(self.high)}"

    def to_onnx(
        self, graph: Graph, steps: Sequence[Step], reader: ColumnReader, rng: np.random.Generator
    ) -> OnnxColumn:
        markers = reader.numeric_markers()
        facts: dict[str, Any] = {"missing": [None, *(m for m in markers if math.isnan(markers[m]))]}
        if reader.schema[self.name].percent:
            facts["meaning"] = "A share: 12% is 0.12"
        elif unit := reader.schema[self.name].unit:
            facts |= {"meaning": f"A number, in {unit}", "unit": unit}
        if stand_ins := [[m, value] for m, value in markers.items() if not math.isnan(value)]:
            facts["read_as"] = stand_ins
        examples = self._examples(steps, rng, next(iter(markers), None))
        cells = given = self._add_input(graph, examples, **facts)
        for marker, value in markers.items():
            cells = cells.replace_where(given.compare("Equal", marker), value)
        return OnnxColumn(cells, self.inverse_transform(examples))


def _tail_limits(ordered: Floats) -> tuple[float, float]:
    """What one table like this in a hundred would pass, and what hardly any would.

    The first is at least a quarter of the range beyond the top, and the second two ranges. About
    the median, Hill's estimate makes a tail seem heavier than about the other end.
    """
    values = ordered / 2  # The distance between the largest numbers of either sign overflows.
    middle, top, span = values[len(values) // 2], float(values[-1]), float(values[-1] - values[0])
    tail = values[values > middle][-min(_TAIL, max(len(values) // 10, 3)) :]
    near = max(_hill_margin(tail - values[0], 100), span / 4)
    far = max(_hill_margin(tail - middle, 1000), 2 * span, near)
    return min(2 * (top + near), sys.float_info.max), min(2 * (top + far), sys.float_info.max)


def _hill_margin(tail: Floats, rarity: int) -> float:
    """How far past the largest a value so many times rarer lies, by Hill's (1975) tail index."""
    if len(tail) < 2:
        return 0.0
    index = float(np.mean(np.log(tail[1:]) - np.log(tail[0])))
    return float(tail[-1]) * float(rarity ** min(index, 1) - 1)


class BooleanEncoder(OrderedEncoder):
    kind, meaning, plain_types = "boolean", "1 for true, 0 for false", (bool,)

    @classmethod
    def accepts(cls, dtype: pl.DataType) -> bool:
        return dtype == pl.Boolean

    def inverse_transform(self, cells: Floats) -> pl.Series:
        return pl.Series(self.name, cells, nan_to_null=True) >= 0.5

    def format(self, cell: float) -> str:
        return str(bool(cell)).lower()

    def _describe_values(self) -> str:
        return "true or false"
