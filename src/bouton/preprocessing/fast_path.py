"""Encode a few rows without the reader, which spends a third of a millisecond on each column.

Whatever is in any doubt here gives None, and goes through the reader after all.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from bouton.preprocessing.base import Encoded
from bouton.preprocessing.encoding import Encoding

# Up to the first, lists are quicker than arrays. Past the second, the reader's cost does not show.
_FEW_ROWS, _MOST_ROWS = 16, 10_000


def fast_transform(encoding: Encoding, data: Any, positions: Sequence[str]) -> Encoded | None:
    """`positions` are the names of a bare array's columns."""
    if type(data) is dict:
        return encoding.transform_row(data)
    by_name, cells = _columns(data, positions), []
    for column in encoding.columns:
        if column.name not in by_name:
            return None
        if (own := column.transform_values(by_name[column.name])) is None:
            return None
        cells.append(own)
    table = encoding.with_components(np.array(cells, np.float64), by_name)
    return encoding.inputs(table), table


def _columns(data: Any, positions: Sequence[str]) -> Mapping[Any, Any]:
    """Each column as a list or an array. None of them, if the data is of another kind or size."""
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
