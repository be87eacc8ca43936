"""Detect the kind of input, and read the places from it."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bouton.core.errors import InputError, counted, listed
from bouton.core.notices import emit, notify
from bouton.files.formats.arrow import is_arrow_table
from bouton.files.inference.names import numbered
from bouton.files.options import ReadOptions
from bouton.files.sources import read_bytes
from bouton.files.streams import peek
from bouton.files.table import Table, read
from bouton.routes.io import coordinates, edge_lists, matrices, tsplib
from bouton.routes.io.columns import as_numbers, columns_for, find_pair, has_header, is_exact_name
from bouton.routes.options import ColumnOptions
from bouton.routes.places import Places


def read_places(
    source: Any, is_costs: bool, columns: ColumnOptions, options: ReadOptions
) -> Places:
    """`is_costs` says that the source was given as distances, and so holds no coordinates."""
    if isinstance(source, str | os.PathLike) and _is_tsplib(Path(source).expanduser()):
        name = os.fspath(source)
        columns.refuse_unused(f"{name} is a TSPLIB file")
        places = tsplib.read_places(name, read_bytes(source, name).decode("latin-1"))
        return matrices.validate_costs(places) if places.distances.is_matrix else places
    if not _is_table(source):
        from_array = matrices.from_array if is_costs else coordinates.from_array
        return from_array(source, columns)
    is_pandas = hasattr(source, "iloc") and source.ndim == 2
    table = read(_with_index(source) if is_pandas else source, options)
    if table.frame.is_empty():
        raise InputError(f"There are no places in {table.name}. Give at least one.")
    # First, since what the reader made of the file often explains an error that follows.
    emit(*table.notices)
    return _from_table(table, is_costs, columns)


def _with_index(frame: Any) -> Any:
    """The reader drops a pandas index, which may name the places or order a matrix's rows."""
    rows, labels = frame.index, frame.columns
    positions = {str(label): at for at, label in enumerate(labels)}
    if len(rows) == len(positions) == len(labels) and set(map(str, rows)) == set(positions):
        return frame.iloc[:, [positions[str(row)] for row in rows]]
    is_named = rows.dtype.kind not in "iu" or rows.name is not None
    if is_named and rows.name not in labels:
        frame = frame.reset_index(allow_duplicates=True)
    if list(labels) == list(range(len(labels))):
        frame = frame.set_axis(list(map(numbered, range(frame.shape[1]))), axis=1)
    return frame


def _is_tsplib(path: Path) -> bool:
    if path.name.lower().removesuffix(".gz").endswith((".tsp", ".atsp")):
        return True
    return bool(re.search(rb"(?m)^\s*EDGE_WEIGHT_TYPE\s*:", peek(path, 4_096) or b""))


def _is_table(source: Any) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and isinstance(source[0], Mapping)
    tables = str, os.PathLike, Mapping, pl.DataFrame, pl.LazyFrame
    return isinstance(source, tables) or hasattr(source, "iloc") or is_arrow_table(source)


def _from_table(table: Table, is_costs: bool, columns: ColumnOptions) -> Places:
    """By the columns that the user names, then by those with known names, then by shape."""
    if columns.origin or columns.destination:
        found = find_pair(table, origin=columns.origin, destination=columns.destination)
        assert found
        return edge_lists.from_table(table, *found, columns)
    if matrices.has_matching_labels(table):
        return matrices.from_square_table(table, columns)
    ends = _edge_columns(table)
    named = columns.x or columns.y or columns.latitude or columns.longitude
    if not is_costs and (named or not ends or not is_exact_name(ends)):
        if not (columns.x or columns.y) and (
            found := find_pair(table, longitude=columns.longitude, latitude=columns.latitude)
        ):
            return coordinates.from_table(table, *found, True, columns)
        if found := find_pair(table, x=columns.x, y=columns.y):
            return coordinates.from_table(table, *found, False, columns)
    if ends:
        return edge_lists.from_table(table, ends[0], ends[1], columns)
    return _by_shape(table, is_costs, columns)


def _edge_columns(table: Table) -> list[str]:
    """The columns of from and to, unless they hold times, as a stop's opening hours do."""
    matches = (columns_for(table, role) for role in ("origin", "destination"))
    ends = [columns[0] for columns in matches if len(columns) == 1]
    are_places = all(table.schema[end].kind not in ("date", "time") for end in ends)
    return ends if len(set(ends)) == 2 and are_places else []


def _by_shape(table: Table, is_costs: bool, columns: ColumnOptions) -> Places:
    names, height = table.frame.columns, table.frame.height
    numbers = [name for name in names if as_numbers(table, name).is_not_null().any()]
    # A first column of numbers may hold names, or show that the matrix has lost a row.
    is_sure = is_costs and (len(names) == height or names[0] not in numbers)
    if len(names) - height in (0, 1) and (is_sure or _has_empty_diagonal(table)):
        return matrices.from_square_table(table, columns)
    if not has_header(table) and not is_costs and len(numbers) == 2:
        template = "{source}: {names:list} are taken as x and y. See also --latitude."
        notify(template, source=table.name, names=numbers)
        return coordinates.from_table(table, numbers[0], numbers[1], False, columns)
    if not is_costs and (places := coordinates.from_pairs(table, columns)):
        return places
    if len(names) == 3 and numbers == names[2:]:
        return edge_lists.from_table(table, names[0], names[1], columns)
    shape = f"{counted(height, 'row')} and {counted(len(numbers), 'column')} of numbers"
    raise InputError(
        f"{table.name} has no columns x and y, latitude and longitude, or from and to: it has "
        f"{listed(names)}. With {shape} it is no square matrix with a diagonal of zeros either. "
        "Name its columns with --x and --y, --latitude and --longitude, or --origin and "
        "--destination."
    )


def _has_empty_diagonal(table: Table) -> bool:
    """Or one of equal values, as where a large number bars a place from following itself."""
    columns = table.frame.columns[-table.frame.height :]
    cells = [as_numbers(table, column)[row] or 0 for row, column in enumerate(columns)]
    return len(np.unique(cells)) == 1 or bool(table.short_rows)
