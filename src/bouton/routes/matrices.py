"""Places from costs: a square matrix, or rows of from, to and cost."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bouton.core.checks import require_memory
from bouton.core.errors import InputError, counted, listed
from bouton.core.notices import notify
from bouton.files.labels import label_key
from bouton.files.marks import PLAIN_MARKS
from bouton.files.table import Table
from bouton.routes.coordinates import LARGEST, as_array
from bouton.routes.distances import Distances
from bouton.routes.headings import as_numbers, as_text, named
from bouton.routes.kernels.structs import Reals
from bouton.routes.options import Columns
from bouton.routes.places import Places, numbered_rows

_NO_LINK = [*PLAIN_MARKS, "", "-", "--", "–", "—", "x", "∞", "inf", "infinity"]


def from_array(source: Any) -> Places:
    matrix = as_array(source, "the distances")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        cure = "Give a square matrix, with a row and a column for each place."
        raise InputError(f"The distances have the shape {matrix.shape}. {cure}")
    return checked(
        Places(Distances.from_matrix(matrix), "the distances", numbered_rows(len(matrix)))
    )


def checked(places: Places) -> Places:
    """Refuse negative costs, and take NaN as a missing link."""
    matrix = places.distances.values
    if not places.distances.has_invalid and places.distances.longest <= LARGEST:
        return places
    wrong = (matrix < 0) | (
        (matrix > LARGEST) & (matrix < np.inf) & (places.distances.longest > LARGEST)
    )
    np.fill_diagonal(wrong, False)
    if wrong.any():
        origin, destination = np.unravel_index(wrong.argmax(), wrong.shape)
        link = f"from {places.describe(int(origin))} to {places.describe(int(destination))}"
        cure = f"Costs run from 0 to {LARGEST:g}; write a missing link as inf."
        raise InputError(
            f"In {places.source}, the cost {link} is {matrix[origin, destination]:g}. {cure}"
        )
    return replace(
        places, distances=Distances.from_matrix(np.where(np.isnan(matrix), np.inf, matrix))
    )


def _costs(table: Table, column: str) -> Reals:
    """With NaN for a cell that is blank, or says that there is no link."""
    values = as_numbers(table, column)
    if values.has_nulls() and table.readings[column].kind != "number":
        cells = as_text(table, column)
        odd = values.is_null() & ~cells.str.to_lowercase().is_in(_NO_LINK).fill_null(True)
        if rows := odd.arg_true().to_list():
            fault = f"{column!r} is {cells[rows[0]]!r}, not a number"
            cure = "Write a cost, or inf where there is no link."
            raise InputError(f"{table.name}, {table.row_name(rows[0])}: {fault}. {cure}")
    return values.to_numpy()


def has_matching_labels(table: Table) -> bool:
    """Whether the first column repeats the names of the others, as only a matrix does."""
    first, *others = table.frame.columns
    return table.frame.height == len(others) and set(_keys(as_text(table, first))) == set(
        _keys(pl.Series(others, dtype=pl.String))
    )


def _keys(labels: pl.Series) -> list[str]:
    """In lower case, unless case is all that tells two apart."""
    folded = label_key(labels)
    return (folded if folded.is_unique().all() else label_key(labels, keep_case=True)).to_list()


def from_square_table(table: Table) -> Places:
    """Rows are origins. The places may be named above the matrix, beside it, or both."""
    columns, count = table.frame.columns, table.frame.height
    has_header = table.readings[columns[0]].headerless_width is None
    names = pl.Series(columns) if has_header else None
    if len(columns) == count + 1:
        names, columns = as_text(table, columns[0]), columns[1:]
        if has_header:
            by_key = dict(zip(_keys(pl.Series(columns)), columns, strict=True))
            if strangers := [row for row, key in enumerate(_keys(names)) if key not in by_key]:
                fault = f"no column is called {names[strangers[0]]!r}"
                cure = "A matrix needs the same names above it and beside it."
                raise InputError(f"{table.name}, {table.row_name(strangers[0])}: {fault}. {cure}")
            columns = [by_key[key] for key in _keys(names)]
    matrix, skipped = np.column_stack([_costs(table, column) for column in columns]), 0
    if names is None and _has_numbers_as_names(matrix):
        names, matrix, skipped = as_text(table, columns[0])[1:], matrix[1:, 1:], 1
    distances = Distances.from_matrix(_completed(table, matrix))
    rows = numbered_rows(count) if names is None else pl.DataFrame({"place": names})
    name_column = None if names is None else "place"
    return checked(
        Places(distances, table.name, rows, name_column, lambda row: table.row_name(row + skipped))
    )


def _has_numbers_as_names(cells: Reals) -> bool:
    """The reader takes them for data. They run alike along both edges, from a blank corner."""
    blank = np.isnan(cells.diagonal())
    return bool(blank[0] and not blank.all() and np.array_equal(cells[0, 1:], cells[1:, 0]))


def _completed(table: Table, matrix: Reals) -> Reals:
    """Mirror a triangle. In any other matrix a blank is a missing link, but a short row a slip."""
    blank, below = np.isnan(matrix), np.tri(len(matrix), k=-1, dtype=np.bool_)
    for half in below, below.T:
        if blank[half].all() or (
            len(matrix) > 2 and not matrix[half].any() and matrix[half.T].all()
        ):
            notify(f"{table.name} holds half a matrix, so each cost counts in both directions.")
            return np.where(half, matrix.T, matrix)
    if table.short_rows:
        cure = "Give it a cost for each place, or inf for no link."
        raise InputError(f"{table.name}, {table.row_name(table.short_rows[0])} ends early. {cure}")
    if missing := int(blank.sum() - blank.trace()):
        notify(f"{table.name}: {counted(missing, 'cell')} without a cost, taken as no link.")
    return matrix


def from_links(table: Table, origin: str, destination: str, columns: Columns) -> Places:
    """The places are numbered as they first appear."""
    cost = _cost_column(table, (origin, destination), columns.cost)
    costs, count = _costs(table, cost), table.frame.height
    labels = pl.concat([as_text(table, origin), as_text(table, destination)])
    labels = labels.gather(np.arange(2 * count).reshape(2, -1).T.ravel())
    if empty := (labels.fill_null("") == "").arg_true().to_list():
        fault = f"{(origin, destination)[empty[0] % 2]!r} is empty"
        raise InputError(f"{table.name}, {table.row_name(empty[0] // 2)}: {fault}. Name the place.")
    keep_case = any(table.readings[column].keep_case for column in (origin, destination))
    ranks = label_key(labels, keep_case).rank("dense").to_numpy() - 1
    first_seen = np.unique(ranks, return_index=True)[1]
    firsts, seconds = np.argsort(np.argsort(first_seen))[ranks].reshape(-1, 2).T
    first_seen.sort()
    size = len(first_seen)
    require_memory(20 * size**2, f"A matrix of {size:,} places", "Route them by coordinates.")

    if len(negative := np.flatnonzero((costs < 0) & (firsts != seconds))):
        fault = f"{cost!r} is {costs[negative[0]]:g}, and a cost cannot be negative"
        raise InputError(f"{table.name}, {table.row_name(int(negative[0]))}: {fault}. Correct it.")
    matrix = np.full((size, size), np.nan)
    np.fmin.at(matrix, (firsts, seconds), np.nan_to_num(costs, nan=np.inf, posinf=np.inf))
    np.fill_diagonal(matrix, np.nan)
    if len(dearer := np.flatnonzero(costs > matrix[firsts, seconds])):
        row = table.row_name(int(dearer[0]))
        notify(f"{table.name}: where a link is listed twice, as on {row}, the lower cost counts.")
    if not _is_one_way(table.name, matrix, columns.one_way):
        matrix = np.fmin(matrix, matrix.T)
    np.fill_diagonal(matrix, 0)
    if missing := int((~np.isfinite(matrix)).sum()):
        links = f"{missing:,} of the {size * (size - 1):,} ways between its places"
        notify(f"{table.name} gives no cost for {links}. The route does without those.")
    rows = pl.DataFrame({"place": labels.gather(first_seen)})

    def row_name(place: int) -> str:
        return table.row_name(int(first_seen[place]) // 2)

    return checked(
        Places(Distances.from_matrix(matrix), table.name, rows, "place", row_name, unit=cost)
    )


def _cost_column(table: Table, ends: tuple[str, str], wanted: str | None) -> str:
    if wanted is not None:
        return named(table, "cost", wanted)
    others = [column for column in table.frame.columns if column not in ends]
    numbers = [column for column in others if as_numbers(table, column).is_not_null().any()]
    if len(numbers) > 1:
        raise InputError(f"{table.name} has several costs: {listed(numbers)}. Choose with --cost.")
    if not numbers:
        raise InputError(f"{table.name} has no column of numbers beside {listed(ends)}. Add costs.")
    return numbers[0]


def _is_one_way(name: str, matrix: Reals, told: bool | None) -> bool:
    """A table that mostly lists both directions, or gives them different costs, means just that."""
    if told is not None:
        return told
    given = ~np.isnan(matrix)
    both = given & given.T
    one_way = bool((matrix != matrix.T)[both].any() or 2 * both.sum() > given.sum())
    if alone := int(given.sum() - both.sum()):
        meant = "one-way; if not, use --no-one-way" if one_way else "two-way; if not, use --one-way"
        notify(f"{name} lists {counted(alone, 'link')} in one direction only, taken as {meant}.")
    return one_way
