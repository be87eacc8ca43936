"""Declared types: bring Polars columns and Python values to the few types of a table."""

import datetime as dt
import json
import math
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from bouton.files.schema import Kind


def kind_of(column: pl.Series) -> Kind:
    if column.dtype.is_numeric():
        return "number"
    if column.dtype.is_temporal():
        return "time" if column.dtype == pl.Time else "date"
    return "boolean" if column.dtype == pl.Boolean else "text"


def normalize_dtype(column: pl.Series, wanted: str | None) -> pl.Series:
    """The column in one of a table's few types. If that is not the wanted kind, then as text."""
    column = flatten(column)
    if column.dtype == pl.Duration and wanted == "time":
        column = (column.dt.total_seconds(fractional=True) * 1e9).cast(pl.Int64).cast(pl.Time)
    elif column.dtype == pl.Duration:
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


def flatten(column: pl.Series) -> pl.Series:
    """Lists, structs, bytes and objects as text. Other columns stay as they are."""
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if column.dtype.is_nested() or column.dtype == pl.Object:
        return series_from_values(column.to_list()).alias(column.name)
    return column


def series_from_values(values: Iterable[Any], make: type[pl.Series] = pl.Series) -> pl.Series:
    """Python values of one family keep their type. A mixture becomes text, to be read as cells."""
    cells = list(values)
    if not (types := set(map(type, cells))) <= {str, int, bool, type(None)}:
        cells = list(map(_to_builtin, cells))
        types = set(map(type, cells))
    types.discard(type(None))
    if types == {int} and all(-(2**63) <= cell < 2**63 for cell in cells if cell):
        return make(cells, dtype=pl.Int64)
    if types in ({float}, {int, float}) and all(abs(c) < 1e308 for c in cells if type(c) is int):
        return make([None if cell is None else float(cell) for cell in cells], dtype=pl.Float64)
    if types in ({bool}, {dt.date}, {dt.time}, {dt.timedelta}):
        return make(cells)
    return text_series(cells, make) if types == {str} else _as_text(cells, make)


def text_series(cells: list[str | None], make: type[pl.Series] = pl.Series) -> pl.Series:
    try:
        return make(cells, dtype=pl.String)
    except (UnicodeError, TypeError):  # Half of a surrogate pair, which `to_text` escapes.
        return _as_text(cells, make)


def _as_text(cells: list[Any], make: type[pl.Series]) -> pl.Series:
    return make([None if cell is None else to_text(cell) for cell in cells], dtype=pl.String)


def _to_builtin(value: Any) -> Any:
    """A value of NumPy, pandas or a subclass as Python's own, and their missing values as None."""
    if type(value) is not float:
        if type(value).__name__ in ("NAType", "NaTType"):
            return None
        if isinstance(value, dt.timedelta):
            return dt.timedelta(value.days, value.seconds, value.microseconds)
        if isinstance(value, np.datetime64 | np.timedelta64):
            return value.astype(f"{value.dtype.kind}8[us]").item()
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        elif isinstance(value, Decimal | Real) and not isinstance(value, int):
            value = float(value)
    return None if isinstance(value, float) and value != value else value


def to_text(value: Any) -> str:
    if isinstance(value, list | dict):
        value = json.dumps(value, default=str, ensure_ascii=False, skipkeys=True)
    elif isinstance(value, float):
        value = repr(value).removesuffix(".0")
    elif isinstance(value, dt.timedelta):
        minutes, seconds = divmod(abs(value), dt.timedelta(minutes=1))
        sign = "-" * (value < dt.timedelta())
        value = f"{sign}{minutes // 60}:{minutes % 60:02}:{str(seconds)[5:]}"
    return str(value).encode(errors="backslashreplace").decode()
