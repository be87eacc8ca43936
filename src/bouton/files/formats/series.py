"""One column of pandas, Arrow, NumPy or Python values as a series, of the type that it declares."""

import datetime as dt
from typing import Any, cast

import numpy as np
import polars as pl

from bouton.core.masks import with_nan_for_masked
from bouton.files.dtypes import flatten, series_from_values, text_series
from bouton.files.formats.arrow import is_categorical, offsets_allowed, plain_column
from bouton.files.lists import ListSeries


def to_series(values: Any) -> pl.Series:
    column = _convert(_unwrap(values))
    is_labels = column.dtype == pl.String and is_categorical(values)
    return column.cast(pl.Categorical) if is_labels else column


def to_list_series(values: Any) -> pl.Series:
    """As `to_series`, without Polars."""
    values, make = _unwrap(values), cast(type[pl.Series], ListSeries)
    if _is_vector(values, "Mm"):
        ticks = _in_microseconds(values).astype(np.int64)
        dtype = pl.Datetime("us") if values.dtype.kind == "M" else pl.Duration("us")
        return make(np.ma.masked_where(np.isnat(values), ticks).tolist(), dtype=dtype)
    return series_from_values(values.tolist() if hasattr(values, "tolist") else values, make)


def _unwrap(values: Any) -> Any:
    """Periods as their first moments, masked cells as missing, and pandas' wrapper taken off."""
    categories: Any = getattr(getattr(values, "dtype", None), "categories", None)
    if hasattr(categories, "dtype") and categories.dtype.kind in "Mm":
        values = values.astype(categories.dtype)  # As Arrow and Parquet give them.
    if (starts := _period_starts(values)) is not None:
        days = starts.astype("M8[D]")
        return starts if (starts > days).any() else days.tolist()
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        return with_nan_for_masked(values) if values.dtype.kind in "fMm" else values.tolist()
    if hasattr(values, "isna") and isinstance(values.dtype, np.dtype):
        return values.to_numpy()
    return values


def _period_starts(values: Any) -> Any:
    """None unless the values are pandas' periods."""
    if hasattr(getattr(values, "dtype", None), "freq"):
        return np.asarray(getattr(values, "array", values).start_time)
    if isinstance(values, list) and type(_first(values)).__name__ == "Period":
        moments = (getattr(value, "start_time", None) for value in values)
        return np.array([moment if moment == moment else None for moment in moments], "M8[us]")
    return None


def _convert(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return flatten(values) if values.dtype == pl.Object else plain_column(values)
    if getattr(getattr(values, "dtype", None), "storage", None) == "pyarrow":
        values = getattr(values, "array", values).__arrow_array__()
    if hasattr(values, "isna") and not isinstance(values.dtype, np.dtype):
        return _from_pandas(values)
    if hasattr(values, "to_pylist"):
        with offsets_allowed():
            return plain_column(pl.Series(values))
    if _is_vector(values, "Mm"):
        return pl.Series(_in_microseconds(values))
    if _is_vector(values, "biuf"):
        return pl.Series(
            values.astype(np.float64, copy=False) if values.dtype.kind == "f" else values
        )
    return _from_objects(values)


def _from_pandas(values: Any) -> pl.Series:
    """A column of one of pandas' own types, without pyarrow."""
    if zone := getattr(values.dtype, "tz", None):
        instants = pl.Series(values.to_numpy("M8[us]")).dt.replace_time_zone("UTC")
        name = getattr(zone, "key", None) or getattr(zone, "zone", None)  # Of zoneinfo, or pytz.
        return instants.dt.convert_time_zone(name or "UTC")
    if hasattr(values.dtype, "categories"):  # Each label that occurs is converted once.
        codes, labels = values.factorize()
        labels = _from_objects(labels.tolist()).extend_constant(None, 1)
        return (labels.cast(pl.Categorical) if labels.dtype == pl.String else labels).gather(codes)
    if values.dtype.type is str:
        return text_series(values.to_numpy(object, na_value=None).tolist())
    return _from_objects(values.tolist())


def _from_objects(values: Any) -> pl.Series:
    """Moments that all have one named time zone keep it."""
    first = _first(values)
    zone = getattr(first.tzinfo, "key", None) if isinstance(first, dt.datetime) else None
    if zone and all(getattr(v, "tzinfo", None) == first.tzinfo for v in values if v is not None):
        instants = [value and value.astimezone(dt.UTC) for value in values]
        return pl.Series(instants, dtype=pl.Datetime("us", "UTC")).dt.convert_time_zone(zone)
    return series_from_values(values)


def _is_vector(values: Any, kinds: str) -> bool:
    return isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in kinds


def _in_microseconds(times: Any) -> Any:
    return times.astype(f"{times.dtype.kind}8[us]")


def _first(values: Any) -> Any:
    return next((value for value in values if value is not None), None)
