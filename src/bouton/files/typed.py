"""Columns that come with a type, from a frame or Parquet."""

import math

import polars as pl

from bouton.files.frames import as_flat
from bouton.files.options import ColumnOptions
from bouton.files.readings import Kind


def kind_of(column: pl.Series) -> Kind:
    kind = column.dtype
    if kind.is_numeric():
        return "number"
    if kind.is_temporal():
        return "time" if kind == pl.Time else "date"
    return "boolean" if kind == pl.Boolean else "text"


def standard(column: pl.Series, wanted: str | None) -> pl.Series:
    """The column in one of a table's few types. If that is not the wanted kind, then as text."""
    column = as_flat(column)
    if column.dtype == pl.Duration:
        column = column.dt.total_seconds(fractional=True)
    elif column.dtype == pl.Datetime:
        column = column.dt.cast_time_unit("us")
    elif column.dtype.is_integer() or (column.dtype == pl.Boolean and wanted == "number"):
        whole = column.cast(pl.Int64, strict=False)
        column = whole if whole.null_count() == column.null_count() else column.cast(pl.Float64)
    elif column.dtype.is_numeric():
        column = column.cast(pl.Float64)
        # The sum is far quicker than the filling, which most columns do not need.
        column = column.fill_nan(None) if math.isnan(column.sum()) else column
    kind = kind_of(column)
    if kind != "text" and wanted in (None, kind):
        return column
    text = column.cast(pl.String)
    # pandas makes floats of whole numbers as soon as one is missing.
    return text.str.strip_suffix(".0") if column.dtype == pl.Float64 else text


def apply_numeric_marks(
    numbers: pl.Series, options: ColumnOptions
) -> tuple[pl.Series, dict[str, int]]:
    """Marks that are numbers match by value: -9 is also -9.0. Gives the counts of missing ones."""
    counts, original = {}, numbers
    for mark, value in [*options.values.items(), *((mark, None) for mark in options.missing)]:
        try:
            found = (original == float(mark.replace(",", "."))).fill_null(False)
        except ValueError:
            continue
        if found.any() and value is None:
            counts[mark], numbers = int(found.sum()), numbers.set(found, None)
            original = original.set(found, None)
        elif found.any():
            numbers = numbers.cast(pl.Float64).set(found, value)
    return numbers, counts
