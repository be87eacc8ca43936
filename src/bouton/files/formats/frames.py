"""Tables in memory: Polars, pandas and Arrow, dicts of columns, and lists of dicts."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, cast

import numpy as np
import polars as pl

from bouton.core.errors import InputError, counted
from bouton.core.forking import polars_is_usable, require_polars
from bouton.files.formats.arrow import from_arrow, is_arrow_table, is_categorical
from bouton.files.formats.series import to_list_series, to_series
from bouton.files.inference.names import unique_names
from bouton.files.limits import check_shape
from bouton.files.lists import ListFrame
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
        frame, series = cast(Any, ListFrame), to_list_series
    else:
        require_polars("Reading a Polars frame")
        frame, series = pl.DataFrame, to_series
    columns, as_labels, objects = [], set(), {}
    for own, (label, values) in zip(names, named, strict=True):
        columns.append(column := series(values).alias(own))
        if column.dtype.is_numeric() and (label in categorical or is_categorical(values)):
            as_labels.add(own)
        if not isinstance(values, pl.Series) and _may_hide_types(values, column):
            objects[own] = values
    return RawTable(frame(columns), name, notices=notices, categorical=as_labels, objects=objects)


def _may_hide_types(values: Any, column: pl.Series) -> bool:
    """Text may stand for a mixture with numbers, and dates for periods or Python's own."""
    dtype = getattr(values, "dtype", np.dtype(object))
    is_python = dtype.kind == "O" and dtype.type is not str
    return (is_python or hasattr(dtype, "tz")) and column.dtype in (pl.String, pl.Date, pl.Datetime)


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
