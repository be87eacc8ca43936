"""Places from a square matrix of costs."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Floats
from bouton.core.errors import InputError
from bouton.core.notices import notify
from bouton.files.inference.labels import label_key
from bouton.files.table import Table
from bouton.routes.distances import MAX_VALUE, Distances
from bouton.routes.io.columns import as_text, costs_in, has_header
from bouton.routes.io.coordinates import as_array
from bouton.routes.options import ColumnOptions
from bouton.routes.places import Places, numbered_rows

_ROWS_SAMPLED = 100


def from_array(source: Any, columns: ColumnOptions) -> Places:
    name = "the distances"
    columns.refuse_unused("The distances are a matrix", "one_way")
    matrix = as_array(source, name)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        cure = "Give a square matrix, with a row and a column for each place."
        raise InputError(f"The distances have the shape {matrix.shape}. {cure}")
    # A program that writes 0 may well mean it, so half an array of zeros is mirrored only if told.
    half = _empty_triangle(matrix, or_zero=columns.one_way is False)
    distances = Distances.from_matrix(_symmetrize(name, matrix, half, columns.one_way))
    return _note_zero_costs(validate_costs(Places(distances, name, numbered_rows(len(matrix)))))


def validate_costs(places: Places) -> Places:
    """Refuse negative costs, and write each missing link as infinity."""
    matrix = places.distances.values
    if not places.distances.has_invalid:
        return places
    negative = matrix < 0
    np.fill_diagonal(negative, False)
    if negative.any():
        origin, destination = map(int, np.unravel_index(negative.argmax(), negative.shape))
        link = f"from {places.describe(origin)} to {places.describe(destination)}"
        fault = f"the cost {link} is {matrix[origin, destination]:g}"
        cure = "A cost cannot be negative; write a missing link as inf."
        raise InputError(f"In {places.source}, {fault}. {cure}")
    matrix = np.where(matrix <= MAX_VALUE, matrix, np.inf)
    return replace(places, distances=Distances.from_matrix(matrix))


def has_matching_labels(table: Table) -> bool:
    """Whether the first column repeats the names of the others, as only a matrix does."""
    first, *others = table.frame.columns
    if table.frame.height != len(others):
        return False
    beside, above = _keys(as_text(table, first), others)
    return set(beside) == set(above)


def _keys(names: pl.Series, columns: list[str]) -> tuple[list[str], list[str]]:
    """Of rows and of columns. In lower case, unless case is all that tells two columns apart."""
    above = pl.Series(columns, dtype=pl.String)
    keep_case = not label_key(above).is_unique().all()
    return label_key(names, keep_case).to_list(), label_key(above, keep_case).to_list()


def from_square_table(table: Table, options: ColumnOptions) -> Places:
    """Rows are origins. The places may be named above the matrix, beside it, or both."""
    options.refuse_unused(f"{table.name} holds a matrix", "one_way")
    columns, count = table.frame.columns, table.frame.height
    names = pl.Series(columns) if has_header(table) else None
    if len(columns) == count + 1:
        names, columns = as_text(table, columns[0]), columns[1:]
        columns = _in_order_of(table, names, columns) if has_header(table) else columns
    matrix, skipped = np.column_stack([costs_in(table, column) for column in columns]), 0
    if names is None and _has_numbers_as_names(matrix):
        names, matrix, skipped = as_text(table, columns[0])[1:], matrix[1:, 1:], 1
    half = _empty_triangle(matrix, or_zero=True)
    _check_short_rows(table, matrix, half, skipped)
    matrix = _symmetrize(table.name, matrix, half, options.one_way)
    if missing := int(np.isnan(matrix).sum() - np.isnan(matrix.diagonal()).sum()):
        template = "{source}: {count:#cell} without a cost, taken as no link."
        notify(template, source=table.name, count=missing)
    rows = numbered_rows(count) if names is None else pl.DataFrame({"place": names})
    name_column = None if names is None else "place"

    def row_name(row: int) -> str:
        return table.row_name(row + skipped)

    places = Places(Distances.from_matrix(matrix), table.name, rows, name_column, row_name)
    return _note_zero_costs(validate_costs(places))


def _in_order_of(table: Table, names: pl.Series, columns: list[str]) -> list[str]:
    """For each row, the column of the same name."""
    keys, above = _keys(names, columns)
    unused, ordered = dict(zip(above, columns, strict=True)), []
    for row, key in enumerate(keys):
        if key not in unused:
            fault = f"{'an earlier row' if key in keys[:row] else 'no column'} is called"
            cure = "A matrix needs the same names above it and beside it, each once."
            raise InputError(f"{table.name}, {table.row_name(row)}: {fault} {names[row]!r}. {cure}")
        ordered.append(unused.pop(key))
    return ordered


def _has_numbers_as_names(cells: Floats) -> bool:
    """The reader takes them for data. They run alike along both edges, from a blank corner."""
    blank, top = np.isnan(cells.diagonal()), cells[0, 1:]
    if not (blank[0] and np.array_equal(top, cells[1:, 0])):
        return False
    # Those are also the edges of a whole matrix with a blank diagonal, but not of half of one.
    return not blank.all() or (len(top) > 1 and _empty_triangle(cells[1:, 1:], False) is not None)


def _empty_triangle(matrix: Floats, or_zero: bool) -> Bools | None:
    """The cells on one side of the diagonal, if they are blank, or zeros that face costs."""
    for is_below, oriented in (True, matrix), (False, matrix.T):
        # The longest row of the half settles most matrices at once.
        if len(matrix) > 1 and not (oriented[-1, :-1] > 0).any():
            half = np.tri(len(matrix), k=-1, dtype=np.bool_)
            empty, facing = oriented[half], oriented.T[half]
            are_zeros = or_zero and len(matrix) > 2 and not np.nan_to_num(empty).any()
            if np.isnan(empty).all() or (are_zeros and (facing > 0).mean() > 0.5):
                return half if is_below else half.T
    return None


def _symmetrize(name: str, matrix: Floats, half: Bools | None, one_way: bool | None) -> Floats:
    """Mirror half a matrix, unless told not to. If told to, each pair takes its lower cost."""
    if half is not None and not one_way:
        notify("Half of {source} is empty, so each cost counts in both directions.", source=name)
        return np.where(half, matrix.T, matrix)
    return np.fmin(matrix, matrix.T) if one_way is False else matrix


def _check_short_rows(table: Table, matrix: Floats, half: Bools | None, skipped: int) -> None:
    """A blank is a missing link, but a row that ends before its last cost has lost a cell."""
    if not table.short_rows:
        return
    wanted = np.ones(matrix.shape, np.bool_) if half is None else ~half
    np.fill_diagonal(wanted, np.isnan(matrix.diagonal()).mean() <= 0.5)
    for row in table.short_rows:
        if np.isnan(matrix[row - skipped, wanted[row - skipped]][-1:]).any():
            cure = "Give it a cost for each place, or inf for no link."
            raise InputError(f"{table.name}, {table.row_name(row)} ends early. {cure}")


def _note_zero_costs(places: Places) -> Places:
    """Graph libraries write 0 for no link. A true 0 joins places whose other costs match."""
    matrix = places.distances.values
    origins, destinations = np.nonzero(matrix[:_ROWS_SAMPLED] == 0)
    for a, b in np.column_stack([origins, destinations])[origins != destinations][:_ROWS_SAMPLED]:
        one, other = np.delete(matrix[[a, b]], [a, b], axis=1)
        if not np.allclose(one, other, rtol=0.1):
            template = "In {source}, a cost of 0, as from {a} to {b}, is a free link. "
            template += "If it means no link, write inf."
            template += " If only half is filled in, use --no-one-way." * places.distances.one_way
            notify(template, source=places.source, a=places.describe(a), b=places.describe(b))
            break
    return places
