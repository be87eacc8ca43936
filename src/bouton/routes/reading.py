"""Tell what kind of input was given, and read the places from it."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bouton.core.errors import InputError, counted, listed
from bouton.core.notices import notify
from bouton.files.options import ReadOptions
from bouton.files.sources import read_bytes
from bouton.files.table import Table, read
from bouton.routes import coordinates, headings, matrices, tsplib
from bouton.routes.options import Columns
from bouton.routes.places import Places


def read_places(source: Any, is_costs: bool, columns: Columns, options: ReadOptions) -> Places:
    """`is_costs` says that the source was given as distances, and so holds no coordinates."""
    if isinstance(source, str | os.PathLike) and _is_tsplib(Path(source).expanduser()):
        name = os.fspath(source)
        places = tsplib.read_places(name, read_bytes(source, name).decode("latin-1"))
        return matrices.checked(places) if places.distances.is_matrix else places
    if not _is_table(source):
        return matrices.from_array(source) if is_costs else coordinates.from_array(source)
    table = read(source, options)
    if table.frame.is_empty():
        raise InputError(f"There are no places in {table.name}. Give at least one.")
    places = _from_table(table, is_costs, columns)
    for notice in table.notices:
        notify(notice)
    if columns.cost is not None and not (places.unit and places.distances.is_matrix):
        raise InputError(f"{table.name} has no columns 'from' and 'to'. Leave out --cost.")
    return places


def _is_tsplib(path: Path) -> bool:
    if path.name.lower().removesuffix(".gz").endswith((".tsp", ".atsp")):
        return True
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as stream:
        return bool(re.search(rb"(?m)^\s*EDGE_WEIGHT_TYPE\s*:", stream.read(4_096)))


def _is_table(source: Any) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and isinstance(source[0], Mapping)
    tables = str, os.PathLike, Mapping, pl.DataFrame, pl.LazyFrame
    return isinstance(source, tables) or hasattr(source, "iloc")


def _from_table(table: Table, is_costs: bool, columns: Columns) -> Places:
    names, height = table.frame.columns, table.frame.height
    if matrices.has_matching_labels(table):
        return matrices.from_square_table(table)
    ends = headings.meaning(table, "from"), headings.meaning(table, "to")
    links = [end[0] for end in ends if len(end) == 1]
    is_links = len(set(links)) == 2
    told = columns.x or columns.y or columns.latitude or columns.longitude
    if not is_costs and (told or not is_links or not headings.is_plain(links)):
        if not (columns.x or columns.y) and (
            found := headings.pair(table, longitude=columns.longitude, latitude=columns.latitude)
        ):
            return coordinates.from_table(table, found[0], found[1], True, columns.name)
        if found := headings.pair(table, x=columns.x, y=columns.y):
            return coordinates.from_table(table, found[0], found[1], False, columns.name)
    if is_links:
        return matrices.from_links(table, links[0], links[1], columns)

    numbers = [name for name in names if headings.as_numbers(table, name).is_not_null().any()]
    has_header = table.readings[names[0]].headerless_width is None
    if len(names) - height in (0, 1) and (is_costs or _has_empty_diagonal(table)):
        return matrices.from_square_table(table)
    if not has_header and not is_costs and len(numbers) == 2:
        notify(f"{table.name}: {listed(numbers)} are taken as x and y. See also --latitude.")
        return coordinates.from_table(table, numbers[0], numbers[1], False, columns.name)
    if len(names) == 3 and numbers == names[2:]:
        return matrices.from_links(table, names[0], names[1], columns)
    shape = f"{counted(height, 'row')} and {counted(len(numbers), 'column')} of numbers"
    raise InputError(
        f"{table.name} has no columns x and y, latitude and longitude, or from and to: it has "
        f"{listed(names)}. With {shape} it is no square matrix with a diagonal of zeros either. "
        "Name its coordinates with --x and --y, or --latitude and --longitude."
    )


def _has_empty_diagonal(table: Table) -> bool:
    """Or one of equal values, as where a large number bars a place from following itself."""
    columns = table.frame.columns[-table.frame.height :]
    cells = [headings.as_numbers(table, column)[row] or 0 for row, column in enumerate(columns)]
    return len(np.unique(cells)) == 1 or bool(table.short_rows)
