"""The short way to a model's inputs, for rows whose cells need neither reading nor a warning.

The reader spends a third of a millisecond on a column, however few its cells. Whatever is in any
doubt here gives None, and goes through the reader after all.
"""

import datetime as dt
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from bouton.core.arrays import Floats32
from bouton.preprocessing.encoders.base import Column
from bouton.preprocessing.encoding import Encoding

# Up to the first, lists are quicker than arrays. Past the second, the reader's cost does not show.
_FEW_ROWS, _MOST_ROWS = 16, 10_000
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?", re.ASCII)
_EPOCH, _MILLISECOND = dt.datetime(1970, 1, 1), dt.timedelta(milliseconds=1)


def familiar_inputs(encoding: Encoding, data: Any, positions: Sequence[str]) -> Floats32 | None:
    """`positions` are the names of a bare array's columns."""
    if type(data) is dict and (inputs := encoding.familiar_inputs(data)) is not None:
        return inputs
    by_name, cells = _columns(data, positions), []
    for column in encoding.columns:
        if (own := by_name.get(column.name)) is None or (own := _cells(column, own)) is None:
            return None
        cells.append(own)
    return encoding.inputs(np.array(cells, np.float64))


def _columns(data: Any, positions: Sequence[str]) -> Mapping[Any, Any]:
    """Each column as a list or an array. None of them, if the data is of another kind or size."""
    if type(data) is dict:
        data = [data]
    is_pandas = hasattr(data, "iloc") and data.ndim == 2
    is_table = is_pandas or type(data) in (list, pl.DataFrame) or _is_matrix(data)
    if not (is_table and 0 < len(data) <= _MOST_ROWS):
        return {}
    is_few = len(data) <= _FEW_ROWS
    if isinstance(data, list):
        are_alike = all(type(row) is dict and row.keys() == data[0].keys() for row in data)
        return {name: [row[name] for row in data] for name in data[0]} if are_alike else {}
    if isinstance(data, pl.DataFrame):
        if is_few:
            return data.to_dict(as_series=False)
        return {c.name: c.to_numpy() if c.dtype.is_numeric() else c.to_list() for c in data}
    names = data.columns.tolist() if is_pandas else positions
    if len(set(names)) != data.shape[1] or len(names) != data.shape[1]:
        return {}
    if is_few:
        columns = (data.to_numpy(object) if is_pandas else data).T.tolist()
    else:
        columns = [column.to_numpy() for _, column in data.items()] if is_pandas else data.T
    return dict(zip(names, columns, strict=True))


def _is_matrix(data: Any) -> bool:
    return type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiuOU"


def _cells(column: Column, values: Any) -> Any:
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiu":
        known = values[values == values]
        ends = [known.min().item(), known.max().item()] if len(known) else []
        ends += [None] * (len(known) < len(values))
        return None if column.kind != "number" or _cells(column, ends) is None else values
    cells = list(map(column.familiar_cell, values))
    if None in cells:
        pairs = zip(cells, values, strict=True)
        cells = [_other_cell(column, value) if cell is None else cell for cell, value in pairs]
    return None if None in cells else cells


def _other_cell(column: Column, value: Any) -> float | None:
    """NumPy's numbers, NaN for a gap, and dates without a time zone."""
    if isinstance(value, float | np.floating) and value != value:
        return column.familiar_cell(None)
    if column.kind != "date":
        is_plain = isinstance(value, np.generic) and value.dtype.kind in "bfiuU"
        return column.familiar_cell(value.item()) if is_plain else None
    if isinstance(value, np.datetime64):
        value = value.astype("M8[ms]").item()
    if type(value) is dt.date or (type(value) is str and _ISO_MOMENT.fullmatch(value)):
        try:
            value = dt.datetime.fromisoformat(str(value))
        except ValueError:
            return None
    if not isinstance(value, dt.datetime) or value.tzinfo or value != value:
        return None
    seconds, (low, high) = (value - _EPOCH) // _MILLISECOND / 1000, column.near
    return seconds if low <= seconds <= high else None
