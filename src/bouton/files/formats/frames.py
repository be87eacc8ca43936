"""Tables in memory: Polars, pandas and Arrow, dicts of columns, and lists of dicts."""

import datetime as dt
from collections.abc import Collection, Mapping, Sequence
from typing import Any, cast

import numpy as np
import polars as pl

from bouton.core.errors import InputError, counted
from bouton.core.forking import polars_is_usable, require_polars
from bouton.core.masks import with_nan_for_masked
from bouton.files.dtypes import flatten, series_from_values
from bouton.files.formats.arrow import from_arrow, is_arrow_table, offsets_allowed, plain_column
from bouton.files.inference.names import unique_names
from bouton.files.limits import check_shape
from bouton.files.lists import ListFrame, ListSeries
from bouton.files.raw import RawTable

# Up to this many rows, lists are quicker than Polars.
_FEW_ROWS = 200


def read_frame(
    source: Any,
    name: str = "the table",
    prefer_lists: bool = False,
    needed: Collection[str] = (),
    categorical: Collection[str] = (),
) -> RawTable:
    """With `prefer_lists`, the frame is a `ListFrame` if its rows are few or Polars cannot run.

    `needed` are a model's columns, and `categorical` those that a file declares to be so.
    """
    named: list[tuple[Any, Any]]
    if not prefer_lists or isinstance(source, pl.LazyFrame) or is_arrow_table(source):
        require_polars(f"Reading {name}")
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    elif is_arrow_table(source):
        source, categorical = from_arrow(source, needed)
    if isinstance(source, pl.DataFrame):
        named = [(column.name, column) for column in source]
    elif hasattr(source, "iloc") and source.ndim == 2:
        named = list(source.items())
    elif isinstance(source, Mapping) or hasattr(source, "iloc"):
        named = _columns_of_dict(dict(source))
    elif isinstance(source, Sequence) and all(isinstance(row, Mapping) for row in source):
        labels = dict.fromkeys(label for row in source for label in row)
        check_shape(name, len(source), len(labels))
        named = [(label, [row.get(label) for row in source]) for label in labels]
    else:
        raise InputError(
            f"Cannot read a table from {type(source).__name__}. Give a path, a Polars, pandas "
            "or Arrow table, a dict of columns, or a list of dicts."
        )
    if not named:
        raise InputError(f"{name} has no columns.")
    check_shape(name, 0, len(named))
    names, notices = unique_names([str(label) for label, _ in named], name)
    is_few = len(named[0][1]) <= _FEW_ROWS or not polars_is_usable()
    if prefer_lists and is_few and not any(isinstance(values, pl.Series) for _, values in named):
        frame, series = cast(Any, ListFrame), _to_list_series
    else:
        require_polars("Reading a Polars frame")
        frame, series = pl.DataFrame, _to_series
    columns, coded, objects = [], set(), {}
    for own, (label, values) in zip(names, named, strict=True):
        columns.append(column := series(_with_plain_gaps(values)).alias(own))
        if column.dtype.is_numeric() and (label in categorical or _is_categorical(values)):
            coded.add(own)
        if not isinstance(values, pl.Series) and _may_hide_types(values, column):
            objects[own] = values
    return RawTable(frame(columns), name, notices=notices, categorical=coded, objects=objects)


def _is_categorical(values: Any) -> bool:
    """By the type of a column of pandas or of Arrow."""
    dtype = getattr(values, "dtype", None) or getattr(values, "type", None)
    return hasattr(dtype, "categories") or hasattr(
        getattr(dtype, "pyarrow_dtype", dtype), "index_type"
    )


def _may_hide_types(values: Any, column: pl.Series) -> bool:
    """Text may stand for a mixture with numbers, and dates for periods or Python's own."""
    dtype = getattr(values, "dtype", np.dtype(object))
    is_python = dtype.kind == "O" and dtype.type is not str
    return (is_python or hasattr(dtype, "tz")) and column.dtype in (pl.String, pl.Date, pl.Datetime)


def _with_plain_gaps(values: Any) -> Any:
    """Periods as their first moments, and masked cells as missing ones."""
    starts = None
    if hasattr(getattr(values, "dtype", None), "freq"):
        starts = np.asarray(getattr(values, "array", values).start_time)
    elif isinstance(values, list) and type(_first(values)).__name__ == "Period":
        moments = (getattr(value, "start_time", None) for value in values)
        starts = np.array([moment if moment == moment else None for moment in moments], "M8[us]")
    if starts is not None:
        days = starts.astype("M8[D]")
        return starts if (starts > days).any() else days.tolist()
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        return with_nan_for_masked(values) if values.dtype.kind in "fMm" else values.tolist()
    return values


def _columns_of_dict(source: dict[Any, Any]) -> list[tuple[Any, Any]]:
    columns = {label: values for label, values in source.items() if _is_column(values)}
    lengths = {label: len(values) for label, values in columns.items()}
    if len(set(lengths.values())) > 1:
        ends = (min(lengths, key=lambda k: lengths[k]), max(lengths, key=lambda k: lengths[k]))
        sizes = " and ".join(f"{label!r} has {counted(lengths[label], 'value')}" for label in ends)
        raise InputError(f"The columns must be equally long, but {sizes}.")
    height = max(lengths.values(), default=1)
    return [(label, columns.get(label, [value] * height)) for label, value in source.items()]


def _is_column(values: Any) -> bool:
    is_sized = hasattr(values, "__len__") and getattr(values, "ndim", 1) > 0
    return is_sized and not isinstance(values, str | bytes | Mapping)


def _to_series(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return flatten(values) if values.dtype == pl.Object else values
    if hasattr(values, "iloc") and isinstance(values.dtype, np.dtype):
        values = values.to_numpy()
    elif hasattr(values, "isna") and not isinstance(values.dtype, np.dtype):
        return _from_pandas(values)
    elif hasattr(values, "to_pylist"):
        with offsets_allowed():
            column = plain_column(pl.Series(values))
        return (
            column.cast(pl.Categorical)
            if _is_categorical(values) and column.dtype == pl.String
            else column
        )
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biufMm":
        if values.dtype.kind in "Mm":
            return pl.Series(values.astype(f"{values.dtype.kind}8[us]"))
        return pl.Series(values.astype(np.float64) if values.dtype.kind == "f" else values)
    return _from_objects(values)


def _first(values: Any) -> Any:
    return next((value for value in values if value is not None), None)


def _from_objects(values: Any) -> pl.Series:
    """Moments that all have one named time zone keep it."""
    first = _first(values)
    zone = getattr(first.tzinfo, "key", None) if isinstance(first, dt.datetime) else None
    if zone and all(getattr(v, "tzinfo", None) == first.tzinfo for v in values if v is not None):
        instants = [value and value.astimezone(dt.UTC) for value in values]
        return pl.Series(instants, dtype=pl.Datetime("us", "UTC")).dt.convert_time_zone(zone)
    return series_from_values(values)


def _to_list_series(values: Any) -> pl.Series:
    make = cast(type[pl.Series], ListSeries)
    if hasattr(values, "iloc") and isinstance(values.dtype, np.dtype):
        values = values.to_numpy()
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "Mm":
        ticks = values.astype(f"{values.dtype.kind}8[us]").astype(np.int64)
        dtype = pl.Datetime("us") if values.dtype.kind == "M" else pl.Duration("us")
        return make(np.ma.masked_where(np.isnat(values), ticks).tolist(), dtype=dtype)
    return series_from_values(values.tolist() if hasattr(values, "tolist") else values, make)


def _from_pandas(values: Any) -> pl.Series:
    """A column of one of pandas' own types, without pyarrow."""
    if zone := getattr(values.dtype, "tz", None):
        instants = _to_series(values.to_numpy("M8[us]")).dt.replace_time_zone("UTC")
        name = getattr(zone, "key", None) or getattr(zone, "zone", None)  # Of zoneinfo, or pytz.
        return instants.dt.convert_time_zone(name or "UTC")
    is_text = values.dtype.type is str
    cells = values.to_numpy(object, na_value=None).tolist() if is_text else values.tolist()
    series = _from_objects(cells)
    is_labels = _is_categorical(values) and series.dtype == pl.String
    return series.cast(pl.Categorical) if is_labels else series
