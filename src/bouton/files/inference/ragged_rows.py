"""Rows with too many cells, which are an error, or too few, which get a notice.

`cells` are the data rows, and `filled` the positions of their columns that have any text.
"""

import operator
from functools import reduce

import polars as pl

from bouton.core.errors import InputError, counted
from bouton.files.inference.row_filter import RowFilter, is_blank
from bouton.files.raw import RowList


def check_usual_width(rows: RowFilter, cells: pl.DataFrame, filled: list[int]) -> None:
    """With no header, no row may be longer than the usual one."""
    if cells.to_series(filled[-1]).has_nulls():
        usual = max(rows.keep_of(rows.grid.count_cells()).mode())
        if (is_long := _filled_beyond(cells, filled, usual)).any():
            raise _long_rows_error(rows, is_long, f"the usual {usual}")


def checked_names(
    rows: RowFilter, header: int, cells: pl.DataFrame, filled: list[int]
) -> list[str]:
    """The names, once it is sure that no row is longer than the header."""
    names, grid = rows.row(header), rows.grid
    if any(names[filled[-1] :]):
        return names
    width = int(grid.count_cells()[header])
    if not (is_long := _filled_beyond(cells, filled, width)).any():
        return names
    # R writes row labels with no name above them.
    is_labelled = grid.separator in (" ", "\t") and cells.to_series(0).is_unique().all()
    if is_long.all() and filled[-1] == width and is_labelled:
        rows.notify("{table} has one name too few, so the first column has none.")
        return ["", *names[:-1]]
    limit = f"the {counted(width, 'name')} in line {grid.lines[header]}"
    raise _long_rows_error(rows, is_long, limit)


def find_short_rows(
    rows: RowFilter, cells: pl.DataFrame, last_filled: int, last_named: int
) -> pl.Series | None:
    if not last_named or not cells.to_series(last_named).has_nulls():
        return None
    widths = rows.keep_of(rows.grid.count_cells())
    # Rows may stop before a column that is always empty, if some show that it is there.
    needed = 1 + (last_filled if (widths > last_named).any() else last_named)
    rows.report(
        rows.keep_of(rows.grid.lines).filter(is_short := widths < needed),
        "{table} has fewer than {width} cells in {count}. The last ones were taken as missing; "
        "if a separator was lost, cells have shifted.",
        width=needed,
    )
    return is_short


def _filled_beyond(cells: pl.DataFrame, filled: list[int], width: int) -> pl.Series:
    beyond = (~is_blank(cells.to_series(k)) for k in filled if k >= width)
    return reduce(operator.or_, beyond, pl.Series([False]))


def _long_rows_error(rows: RowFilter, is_long: pl.Series, limit: str) -> InputError:
    lines = rows.keep_of(rows.grid.lines).filter(is_long)
    return InputError(
        f"{rows.name} has more cells in {RowList.of(rows.unit, lines)} than {limit}. "
        f"Put quotes around cells that hold {rows.grid.separator!r}, "
        "or give --separator or --skip-lines."
    )
