"""One sheet of a workbook, as a grid whose cells keep the types that the workbook gives them."""

import datetime as dt
import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

import polars as pl

from bouton.core.errors import InputError, suggestion
from bouton.core.notices import Notice, notice
from bouton.files import limits
from bouton.files.dtypes import to_text
from bouton.files.options import ReadOptions
from bouton.files.raw import CellGrid

MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # Of xlsx, and of the older xls.
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"[^>/]*>')
_FORMULA_CELL = re.compile(
    rb'<c r="([A-Z]{1,3})(\d+)"([^>/]*)><f[^>]*>(?:[^<]*</f>)?(?:<v>([^<]*))?'
)
Place = tuple[int, int]
"""A row and a column, from 0."""


def read_sheet(data: bytes, name: str, options: ReadOptions) -> tuple[CellGrid, str, list[Notice]]:
    """The cells, the sheet's name for messages, and notices."""
    import python_calamine as calamine

    try:
        if data.startswith(b"PK"):
            _check_size(data, name)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = book.sheet_names
        chosen, sheet, rows = _load_sheet(book, options.sheet, name)
        is_open_document = b"opendocument" in data[:100]
        merged = [] if is_open_document else sheet.merged_cell_ranges
        uncalculated = _uncalculated_formulas(data, sheets.index(chosen))
    except InputError:
        raise
    except BaseException as error:
        damage = calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError
        # A panic in Rust is no Exception, and its class cannot be imported.
        if not isinstance(error, (*damage, OSError, ValueError)) and "Panic" not in repr(error):
            raise
        raise InputError(
            f"{name} is not a workbook that can be read: it is damaged, has a password, "
            "or is another kind of archive. Unpack it, or save it again as xlsx or CSV."
        ) from error
    notices = []
    if len(sheets) > 1:
        if options.sheet is None:
            template = "{table}: read the sheet {sheet!r}. --sheet chooses {others:list}."
            others = [other for other in sheets if other != chosen]
            notices.append(notice(template, table=name, sheet=chosen, others=others))
        name = f"{name}, sheet {chosen!r}"
    errors = [
        (row, column)
        for row, cells in enumerate(rows)
        if calamine.CellError in map(type, cells)
        for column, cell in enumerate(cells)
        if type(cell) is calamine.CellError
    ]
    if errors:
        first = f"{rows[errors[0][0]][errors[0][1]].value} in {_address(errors[0])}"
        template = "{table}: read as missing: {count:#cell} with an error, first {first}."
        notices.append(notice(template, table=name, count=len(errors), first=first))
    if uncalculated:
        template = (
            "{table}: read as missing: {count:#formula} with no stored value, first in {first}. "
            "Open the workbook in a spreadsheet program and save it, which calculates them."
        )
        first = _address(uncalculated[0])
        notices.append(notice(template, table=name, count=len(uncalculated), first=first))
    for row, column in errors + uncalculated:
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = None
    return _grid(rows, merged, options.skip_lines or 0), name, notices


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
    others = [None if type(c) is float else c if type(c) is str else _text(c) for c in cells]
    spelled = numbers.cast(pl.String).str.strip_suffix(".0")
    return spelled.fill_null(pl.Series(others, dtype=pl.String))


def _text(cell: Any) -> str | None:
    return None if cell is None else to_text(cell)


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


def _uncalculated_formulas(data: bytes, sheet: int) -> list[Place]:
    """Libraries write a formula without a value, or with 0 and a request to calculate it."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            book, links = (
                ElementTree.fromstring(archive.read(f"xl/{part}"))
                for part in ("workbook.xml", "_rels/workbook.xml.rels")
            )
            ids = book.findall("{*}sheets/{*}sheet")[sheet].attrib
            link = next(ids[key] for key in ids if key.endswith("}id"))
            part = {each.get("Id"): each.attrib["Target"] for each in links}[link]
            cells = archive.read(part[1:] if part.startswith("/") else f"xl/{part}")
    except (LookupError, StopIteration, ElementTree.ParseError, zipfile.BadZipFile):
        return []  # Another kind of workbook.
    formulas = _FORMULA_CELL.findall(cells) if b"<f" in cells else []
    is_stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    are_zeros = is_stale and all(value in (b"", b"0") for *_, value in formulas)
    return [
        (int(row) - 1, _column_number(letters) - 1)
        for letters, row, attributes, value in formulas
        if are_zeros or not (value or b't="str"' in attributes)
    ]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**k for k, letter in enumerate(reversed(letters)))


def _address(place: Place) -> str:
    letters, number = "", place[1] + 1
    while number:
        number, letter = divmod(number - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{place[0] + 1}"


def _check_size(data: bytes, name: str) -> None:
    """A sheet is held as a full rectangle, so two cells far apart can ask for any memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_bytes(name, sum(part.file_size for part in archive.infolist()))
        for part in archive.namelist():
            if part.startswith("xl/worksheets/sheet"):
                letters, rows = {b"A"}, {b"1"}
                for cell in _FILLED_CELL.finditer(archive.read(part)):
                    letters.add(cell[1])
                    rows.add(cell[2])
                limits.check_shape(name, max(map(int, rows)), max(map(_column_number, letters)))
