"""Find the table in a grid of cells: its rows, its columns and their names."""

import polars as pl

from bouton.core.errors import InputError
from bouton.files.dtypes import series_from_values
from bouton.files.inference.header import is_value
from bouton.files.inference.names import numbered, unique_names
from bouton.files.inference.ragged_rows import check_usual_width, checked_names, find_short_rows
from bouton.files.inference.row_filter import RowFilter, is_blank
from bouton.files.options import ReadOptions
from bouton.files.raw import CellGrid, RawTable, locate
from bouton.files.schema import Schema


def extract_table(grid: CellGrid, name: str, options: ReadOptions, expected: Schema) -> RawTable:
    rows = RowFilter(grid, name)
    header, first_data = rows.drop_top(options, expected)
    rows.drop_second_table(header, first_data)
    rows.drop_footer(first_data)
    if expected:
        rows.keep_rows_of_blanks(first_data)
    cells, lines = rows.keep(grid.cells), rows.keep_of(grid.lines)
    if cells.is_empty():
        raise InputError(
            f"{name} has names but no rows of data. If it has no header, use --no-header."
        )
    rows.report_empty_rows(first_data, lines)
    filled = [k for k, column in enumerate(cells) if _has_text(column)] or [0]
    is_guess = options.header is None and not expected
    if header is None:
        check_usual_width(rows, cells, filled)
        width = max([filled[-1] + 1, *(c.headerless_width or 0 for c in expected.values())])
        names, positions = [""] * cells.width, list(range(min(width, cells.width)))
        if is_guess:
            template = "{table} has no header, so its columns are {span}. If it has, use --header."
            rows.notify(template, span=f"{numbered(0)} to {numbered(positions[-1])}")
    else:
        names = checked_names(rows, header, cells, filled)
        positions = sorted({*filled, *(k for k, cell in enumerate(names) if cell)})
        if is_guess and any(map(is_value, names)):
            template = "{table}: took {count} for names. If it is data, use --no-header."
            rows.report(grid.lines.gather([header]), template)
    own = grid.window.select(lines)
    is_short = find_short_rows(rows, cells, filled[-1], positions[-1])
    unique, renamed = unique_names([names[k] for k in positions], name)
    columns = [cells.to_series(k).alias(label) for k, label in zip(positions, unique, strict=True)]
    objects = {}
    if grid.values:
        numbers = lines.to_list()
        objects = {n: grid.values(k, numbers) for k, n in zip(positions, unique, strict=True)}
        columns = [series_from_values(values).alias(n) for n, values in objects.items()]
    return RawTable(
        pl.DataFrame(columns)[own],
        name,
        locate(rows.unit, lines[own]),
        grid.separator,
        is_sheet=grid.separator is None,
        has_header=header is not None,
        notices=rows.notices + renamed,
        short_rows=[] if is_short is None else is_short[own].arg_true().to_list(),
        objects=objects,
    )


def _has_text(cells: pl.Series) -> bool:
    return bool((cells[0] or "").strip()) or not is_blank(cells).all()
