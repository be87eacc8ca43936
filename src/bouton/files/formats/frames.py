"""Tables in memory: Polars and pandas frames, dicts of columns, and lists of dicts."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import polars as pl

from bouton.core.errors import InputError, counted
from bouton.core.forking import polars_is_usable, require_polars
from bouton.files.dtypes import flatten, series_from_values
from bouton.files.inference.names import unique_names
from bouton.files.limits import check_shape
from bouton.files.lists import ListFrame, ListSeries
from bouton.files.raw import RawTable

# Up to this many rows, lists are quicker than Polars.
_FEW_ROWS = 200


def read_frame(source: Any, name: str = "the table", prefer_lists: bool = False) -> RawTable:
    """With `prefer_lists`, the frame is a `ListFrame` if its rows are few or Polars cannot run."""
    named: list[tuple[Any, Any]]
    if not prefer_lists or isinstance(source, pl.LazyFrame):
        require_polars(f"Reading {name}")
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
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
            f"Cannot read a table from {type(source).__name__}. Give a path, a Polars or pandas "
            "frame, a dict of columns, or a list of dicts."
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
    columns = [series(values).alias(label) for label, (_, values) in zip(names, named, strict=True)]
    return RawTable(frame(columns), name, notices=notices)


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
    if hasattr(values, "iloc"):
        return _from_pandas(values)
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biufMm":
        if values.dtype.kind in "Mm":
            return pl.Series(values.astype(f"{values.dtype.kind}8[us]"))
        return pl.Series(values.astype(np.float64) if values.dtype.kind == "f" else values)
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
    """One column, without pyarrow."""
    if isinstance(values.dtype, np.dtype):
        return _to_series(values.to_numpy())
    if values.dtype.type is str:
        return series_from_values(values.to_numpy(object, na_value=None).tolist())
    import narwhals as nw

    column = nw.from_native(values, series_only=True)
    if isinstance(column.dtype, nw.Datetime) and column.dtype.time_zone:
        return _to_series(column.to_numpy()).dt.replace_time_zone("UTC")
    series = series_from_values(column.to_list())
    is_labels = column.dtype in (nw.Categorical, nw.Enum) and series.dtype == pl.String
    return series.cast(pl.Categorical) if is_labels else series
