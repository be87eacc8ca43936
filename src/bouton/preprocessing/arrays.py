"""Rows and labels that come as arrays or lists, without names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bouton.core.errors import InputError, counted, listed
from bouton.files.schema import Schema
from bouton.files.table import Table, read


def is_bare_rows(data: Any) -> bool:
    is_lists = isinstance(data, list | tuple) and data and not isinstance(data[0], Mapping)
    return bool(is_lists) or isinstance(data, np.ndarray)


def name_columns(rows: Any, names: Sequence[str] | None = None) -> dict[str, Any]:
    """By position; x0, x1 and so on by default."""
    rows = rows.A if isinstance(rows, np.matrix) else rows  # Its columns would stay matrices.
    array = np.atleast_2d(rows if isinstance(rows, np.ndarray) else np.array(rows, object))
    names = [f"x{column}" for column in range(array.shape[1])] if names is None else names
    if array.shape[1:] != (len(names),):
        raise InputError(
            f"Rows without names need {counted(len(names), 'column')} ({listed(names)}), but these "
            f"have the shape {array.shape}."
        )
    if array.dtype.kind in "biuf":
        return dict(zip(names, array.astype(float, order="F").T, strict=True))
    return {name: column.tolist() for name, column in zip(names, array.T, strict=True)}


def read_labels(labels: Any, beside: Table, expected: Schema | None = None) -> Table:
    """Targets that are given apart from their rows: a column of them, or several."""
    if np.ndim(labels) == 1:
        labels = {next(iter(expected or ["label"])): labels}
    elif is_bare_rows(labels):
        names = list(expected or (f"label{column}" for column in range(np.shape(labels)[1])))
        labels = name_columns(labels, names)
    targets = read(labels, expected=expected)
    if targets.frame.height != beside.frame.height:
        rows, given = counted(beside.frame.height, "row"), counted(targets.frame.height, "label")
        raise InputError(f"The data has {rows} but {given}. One input needs the shape (rows, 1).")
    return targets


def with_labels(table: Table, labels: Any, expected: Schema) -> Table:
    """With the labels that stand beside it as its target columns."""
    beside = read_labels(labels, table, expected)
    frame = table.frame.with_columns(beside.frame)
    return replace(table, frame=frame, schema={**table.schema, **beside.schema})
