"""One sheet of an Excel workbook, as a grid of text cells."""

import io
import re
import zipfile
import zlib
from xml.etree import ElementTree

import polars as pl

from bouton.core.errors import InputError, suggestion
from bouton.core.notices import Notice, notice
from bouton.files import limits
from bouton.files.options import ReadOptions
from bouton.files.raw import CellGrid

MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # Of xlsx, and of the older xls.
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"[^>/]*>')
_ERROR_CELL = re.compile(rb'<c r="(\w+)"[^>/]* t="e"[^>/]*>(?:<f[^>]*>(?:[^<]*</f>)?)?<v>([^<]*)')


def read_sheet(data: bytes, name: str, options: ReadOptions) -> tuple[CellGrid, str, list[Notice]]:
    """The cells, the sheet's name for messages, and notices."""
    import fastexcel

    try:
        if data.startswith(b"PK"):
            _check_size(data, name)
        book = fastexcel.read_excel(data)
        sheets = book.sheet_names
        sheet = _choose_sheet(sheets, options.sheet, name)
        text, numbers = (
            pl.DataFrame(book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind))
            for kind in ("string", "float")
        )
        errors = _error_cells(data, sheets.index(sheet))
    except InputError:
        raise
    except (
        fastexcel.FastExcelError,
        pl.exceptions.PanicException,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
    ) as error:
        raise InputError(
            f"{name} is not a workbook that can be read: it is damaged, has a password, "
            "or is another kind of archive. Unpack it, or save it again as xlsx or CSV."
        ) from error
    notices = []
    if len(sheets) > 1:
        if options.sheet is None:
            template = "{table}: read the first sheet, {sheet!r}. --sheet chooses {others:list}."
            notices.append(notice(template, table=name, sheet=sheet, others=sheets[1:]))
        name = f"{name}, sheet {sheet!r}"
    if errors:
        cell, code = (part.decode(errors="replace")[:20] for part in errors[0])
        template = "{table}: read as missing: {count:#cell} with an error, first {first}."
        notices.append(notice(template, table=name, count=len(errors), first=f"{code} in {cell}"))
    skipped = options.skip_lines or 0
    cells = pl.DataFrame(list(map(_exact_text, text, numbers))).slice(skipped)
    lines = pl.int_range(cells.height, eager=True) + skipped + 1
    grid = CellGrid(cells, lines, lambda: pl.repeat(cells.width, len(lines), eager=True))
    return grid, name, notices


def _choose_sheet(sheets: list[str], wanted: str | None, name: str) -> str:
    by_number = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
    known = by_number | {sheet.strip().lower(): sheet for sheet in sheets}
    key = "1" if wanted is None else wanted.strip().lower()
    if not sheets or key not in known:
        raise InputError(f"{name} has no sheet {wanted or 1!r}. {suggestion(wanted, sheets)}")
    return sheets[0] if wanted is None else known[key]


def _exact_text(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Undo what fastexcel does to cells as text: nine decimals, and a day for times of day."""
    shown = text.cast(pl.Float64, strict=False)
    rounded = ((shown != numbers) | (numbers.abs() >= 1e19)).fill_null(False)
    text = numbers.cast(pl.String).zip_with(rounded, text)
    return text.str.replace(r"^1899-12-3[01] (\d\d:)", "${1}").alias(numbers.name)


def _error_cells(data: bytes, sheet: int) -> list[tuple[bytes, bytes]]:
    """The place and text of each #DIV/0! and its like in an xlsx. fastexcel makes them blank."""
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
    return _ERROR_CELL.findall(cells) if b't="e"' in cells else []


def _check_size(data: bytes, name: str) -> None:
    """A sheet is held as a full rectangle, so two cells far apart can ask for any memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_bytes(name, sum(part.file_size for part in archive.infolist()))
        for part in archive.namelist():
            if part.startswith("xl/worksheets/sheet"):
                rows = columns = 0
                for cell in _FILLED_CELL.finditer(archive.read(part)):
                    # Base 36 keeps the order of the letters, and is quick.
                    rows, columns = max(rows, int(cell[2])), max(columns, int(cell[1], 36))
                width = sum(
                    (columns // 36**k % 36 - 9) * 26**k for k in range(3) if columns >= 36**k
                )
                limits.check_shape(name, rows, width)
