"""What Arrow and Parquet declare and Polars does not read: pandas' types, and UTC offsets."""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

import numpy as np
import polars as pl

from bouton.core.errors import InputError

_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_ENVIRONMENT_LOCK = RLock()
_ANCHORS = {
    name: offset
    for names, first in (
        ("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC", -11),
        ("SUN MON TUE WED THU FRI SAT", -10),
    )
    for offset, name in enumerate(names.split(), first)
}
# For each of pandas' frequencies, NumPy's unit and how many of those a period lasts.
_PERIODS = {
    **{unit: (unit, 1) for unit in ("M", "D", "h", "s", "ms", "us", "ns")},
    "Y": ("M", 12),
    "A": ("M", 12),
    "Q": ("M", 3),
    "W": ("D", 7),
    "min": ("m", 1),
    "H": ("h", 1),
    "T": ("m", 1),
    "S": ("s", 1),
}
_INTERVALS = {
    "right": "({left}, {right}]",
    "left": "[{left}, {right})",
    "both": "[{left}, {right}]",
    "neither": "({left}, {right})",
}


@contextmanager
def offsets_allowed() -> Iterator[None]:
    """Polars refuses a zone such as +05:30 unless this variable is set.

    All threads share the environment, so one reads at a time. Polars uses every core anyway.
    """
    with _ENVIRONMENT_LOCK:
        was_set = _ANY_ZONE in os.environ
        os.environ.setdefault(_ANY_ZONE, "1")
        try:
            yield
        finally:
            if not was_set:
                del os.environ[_ANY_ZONE]


def is_arrow_table(source: Any) -> bool:
    """Any table with Arrow's stream interface, but those that are read in their own right."""
    is_own = isinstance(source, pl.DataFrame | pl.Series) or hasattr(source, "iloc")
    return hasattr(source, "__arrow_c_stream__") and not is_own


def is_categorical(column: Any) -> bool:
    """Whether it is a categorical of pandas, or a dictionary array or field of Arrow."""
    dtype = getattr(column, "dtype", None) or getattr(column, "type", None)
    arrow_type = getattr(dtype, "pyarrow_dtype", dtype)
    return hasattr(dtype, "categories") or hasattr(arrow_type, "index_type")


def from_arrow(source: Any, needed: Collection[str]) -> tuple[pl.DataFrame, set[str]]:
    """As `with_declared_types`."""
    schema = getattr(source, "schema", ())
    metadata = (getattr(schema, "metadata", None) or {}).get(b"pandas")
    with offsets_allowed():
        frame, categorical = with_declared_types(pl.DataFrame(source), metadata, needed)
    return frame, categorical | {field.name for field in schema if is_categorical(field)}


def with_declared_types(
    frame: pl.DataFrame, pandas_metadata: str | bytes | None, needed: Collection[str]
) -> tuple[pl.DataFrame, set[str]]:
    """The frame without pandas' row numbers, unless a model needs them; and its categoricals."""
    try:
        described = json.loads(pandas_metadata or "{}").get("columns", [])
        categorical = {c["field_name"] for c in described if c["pandas_type"] == "categorical"}
    except (ValueError, LookupError, TypeError, AttributeError):
        categorical = set()
    columns = [
        plain_column(column)
        for column in frame
        if column.name in needed
        or not (re.fullmatch(r"__index_level_\d+__", column.name) and column.dtype.is_integer())
    ]
    return pl.DataFrame(columns), categorical


def plain_column(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-")):
        return column.to_physical().cast(pl.Datetime(dtype.time_unit, "UTC"))
    if not isinstance(dtype, pl.Extension):
        return column
    stored = column.ext.storage()
    match dtype.ext_name():
        case "pandas.period":
            return _period_starts(stored, json.loads(dtype.ext_metadata() or "")["freq"])
        case "pandas.interval":
            # The labels that pandas prints, such as (0, 18].
            pattern = _INTERVALS[json.loads(dtype.ext_metadata() or "")["closed"]]
            labels = [ends and pattern.format(**ends) for ends in stored.to_list()]
            return pl.Series(column.name, labels, pl.String)
    return stored


def _period_starts(ordinals: pl.Series, frequency: str) -> pl.Series:
    """pandas counts periods from the one in which 1970 begins. Q-MAR's years end in March."""
    base, _, anchor = frequency.lstrip("0123456789").partition("-")
    if base not in _PERIODS:
        raise InputError(
            f"Column {ordinals.name!r} holds periods of {frequency!r}, which cannot be read. "
            "Make dates of them with to_timestamp()."
        )
    unit, length = _PERIODS[base]
    counts = ordinals.fill_null(0).to_numpy() * length + _ANCHORS.get(anchor, 0)
    starts = counts.astype(f"M8[{unit}]").astype("M8[D]" if unit in ("M", "D") else "M8[us]")
    starts[ordinals.is_null().to_numpy()] = np.datetime64("NaT", "D")
    return pl.Series(ordinals.name, starts)
