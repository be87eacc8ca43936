"""One sheet of a workbook, as a grid whose cells keep the types that the workbook gives them."""

import datetime as dt
import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from bouton.core.errors import InputError, suggestion
from bouton.core.notices import Notice, notice
from bouton.files.dtypes import to_text
from bouton.files.formats.xlsx import Place, address, check_size, uncalculated_formulas
from bouton.files.options import ReadOptions
from bouton.files.raw import CellGrid

MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # Of xlsx, and of the older xls.


def read_sheet(data: bytes, name: str, options: ReadOptions) -> tuple[CellGrid, str, list[Notice]]:
    """The cells, the sheet's name for messages, and notices."""
    from python_calamine import CalamineWorkbook

    with _damage_errors(name):
        if data.startswith(b"PK"):
            check_size(data, name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        chosen, sheet, rows = _load_sheet(book, options.sheet, name)
        is_open_document = b"opendocument" in data[:100]
        merged = [] if is_open_document else sheet.merged_cell_ranges
        uncalculated = uncalculated_formulas(data, book.sheet_names.index(chosen))
    notices = []
    if others := [other for other in book.sheet_names if other != chosen]:
        if options.sheet is None:
            template = "{table}: read the sheet {sheet!r}. --sheet chooses {others:list}."
            notices.append(notice(template, table=name, sheet=chosen, others=others))
        name = f"{name}, sheet {chosen!r}"
    notices += _clear_failed_cells(rows, uncalculated, name)
    return _grid(rows, merged, options.skip_lines or 0), name, notices


@contextmanager
def _damage_errors(name: str) -> Iterator[None]:
    from python_calamine import CalamineError

    try:
        yield
    except InputError:
        raise
    except BaseException as error:
        damage = CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError
        # A panic in Rust is no Exception, and its class cannot be imported.
        if not isinstance(error, (*damage, OSError, ValueError)) and "Panic" not in repr(error):
            raise
        raise InputError(
            f"{name} is not a workbook that can be read: it is damaged, has a password, "
            "or is another kind of archive. Unpack it, or save it again as xlsx or CSV."
        ) from error


def _clear_failed_cells(
    rows: list[list[Any]], uncalculated: list[Place], name: str
) -> list[Notice]:
    """Errors such as #DIV/0!, and formulas with no stored value, become missing."""
    from python_calamine import CellError

    errors = [
        (row, column)
        for row, cells in enumerate(rows)
        if CellError in map(type, cells)
        for column, cell in enumerate(cells)
        if type(cell) is CellError
    ]
    notices = []
    if errors:
        first = f"{rows[errors[0][0]][errors[0][1]].value} in {address(errors[0])}"
        template = "{table}: read as missing: {count:#cell} with an error, first {first}."
        notices.append(notice(template, table=name, count=len(errors), first=first))
    if uncalculated:
        template = (
            "{table}: read as missing: {count:#formula} with no stored value, first in {first}. "
            "Open the workbook in a spreadsheet program and save it, which calculates them."
        )
        first = address(uncalculated[0])
        notices.append(notice(template, table=name, count=len(uncalculated), first=first))
    for row, column in errors + uncalculated:
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = None
    return notices


def _load_sheet(book: Any, wanted: str | None, name: str) -> tuple[str, Any, list[list[Any]]]:
    """The wanted one, or the first visible one that is more than a cover or a page of notes."""
    import python_calamine as calamine

    shown = calamine.SheetVisibleEnum.Visible, calamine.SheetTypeEnum.WorkSheet
    visible = [each.name for each in book.sheets_metadata if (each.visible, each.typ) == shown]
    if wanted is not None or not visible:
        visible = [_choose_sheet(book.sheet_names, wanted or "1", name)]
    loaded = []
    for title in visible:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        rows = sheet.to_python(False, preserve_errors=True, empty_as_none=True)
        loaded.append((title, sheet, rows))
        if sheet.width > 1 or any(type(cell) is float for row in rows for cell in row):
            return loaded[-1]
    return loaded[0]


def _choose_sheet(sheets: list[str], wanted: str, name: str) -> str:
    by_number = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
    known = by_number | {sheet.strip().lower(): sheet for sheet in sheets}
    if (key := wanted.strip().lower()) not in known:
        raise InputError(f"{name} has no sheet {wanted!r}. {suggestion(wanted, sheets)}")
    return known[key]


def _grid(rows: list[list[Any]], merged: list[tuple[Place, Place]], skipped: int) -> CellGrid:
    # A cell that is merged downwards holds for each of its rows. One merged across is a title.
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    columns = list(zip(*rows, strict=True))

    def values(column: int, lines: Sequence[int]) -> list[Any]:
        return _restore_types([columns[column][line - 1] for line in lines])

    cells = pl.DataFrame({str(k): _as_text(own[skipped:]) for k, own in enumerate(columns)})
    lines = pl.Series(range(1, len(rows) + 1)[skipped:], dtype=pl.Int64)
    return CellGrid(
        cells, lines, lambda: pl.repeat(cells.width, len(lines), eager=True), values=values
    )


def _as_text(cells: Sequence[Any]) -> pl.Series:
    """For finding the layout. Polars spells numbers far faster than Python does."""
    numbers = pl.Series([c if type(c) is float else None for c in cells], dtype=pl.Float64)
    others = [
        c if type(c) is str else None if c is None or type(c) is float else to_text(c)
        for c in cells
    ]
    spelled = numbers.cast(pl.String).str.strip_suffix(".0")
    return spelled.fill_null(pl.Series(others, dtype=pl.String))


def _restore_types(cells: list[Any]) -> list[Any]:
    """A workbook has one type for whole numbers and fractions, and one for days and moments."""
    types = set(map(type, cells)) - {type(None)}
    if float in types and all(c.is_integer() and abs(c) < 2**53 for c in cells if type(c) is float):
        cells = [int(c) if type(c) is float else c for c in cells]
    if dt.date in types and len(types) > 1:
        cells = [dt.datetime.combine(c, dt.time()) if type(c) is dt.date else c for c in cells]
    if bool in types and len(types) > 1:
        cells = [str(c).lower() if type(c) is bool else c for c in cells]
    return cells
