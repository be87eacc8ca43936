"""What calamine does not tell of an xlsx file, from its XML: sizes, and uncalculated formulas."""

import io
import re
import zipfile
from xml.etree import ElementTree

from bouton.files import limits

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"[^>/]*>')
_FORMULA_CELL = re.compile(
    rb'<c r="([A-Z]{1,3})(\d+)"([^>/]*)><f[^>]*>(?:[^<]*</f>)?(?:<v>([^<]*))?'
)
Place = tuple[int, int]
"""A row and a column, from 0."""


def check_size(data: bytes, name: str) -> None:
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


def uncalculated_formulas(data: bytes, sheet: int) -> list[Place]:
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


def address(place: Place) -> str:
    letters, number = "", place[1] + 1
    while number:
        number, letter = divmod(number - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{place[0] + 1}"


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**k for k, letter in enumerate(reversed(letters)))
