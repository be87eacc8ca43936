"""Encoders of numbers and of booleans."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.core.wording import plain_number
from bouton.export.graph import Graph
from bouton.preprocessing.encoders.base import OnnxColumn
from bouton.preprocessing.encoders.ordered import OrderedEncoder
from bouton.preprocessing.encoders.reader import ColumnReader
from bouton.preprocessing.steps import Step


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
