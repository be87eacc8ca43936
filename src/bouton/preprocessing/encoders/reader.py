"""Ask the reader what it makes of a column's values, so that ONNX graphs need none of its rules."""

import math
from dataclasses import dataclass

import polars as pl

from bouton.files.inference.missing_values import apply_numeric_markers
from bouton.files.inference.names import match_names
from bouton.files.options import ColumnReadOptions, ReadOptions
from bouton.files.schema import Schema
from bouton.files.table import read


@dataclass(frozen=True)
class ColumnReader:
    name: str
    schema: Schema
    markers: ReadOptions

    @property
    def options(self) -> ColumnReadOptions:
        names = (name for _, name in self.markers.named_columns())
        own = (name for name in names if match_names([name], self.schema).get(name) == self.name)
        return self.markers.for_column(own)

    def read(self, values: pl.Series) -> pl.Series:
        expected = {self.name: self.schema[self.name]}
        return read({self.name: values}, self.markers, expected).frame[self.name]

    def numeric_markers(self) -> dict[float, float]:
        """The numbers that were declared to stand for another, or for NaN."""
        options = self.options
        written = pl.Series([*options.values, *options.missing], dtype=pl.String)
        markers = written.str.replace(",", ".").cast(pl.Float64, strict=False)
        markers = markers.filter(markers.is_finite())
        meanings, _ = apply_numeric_markers(markers, options)
        return dict(zip(markers, meanings.fill_null(math.nan), strict=True))
