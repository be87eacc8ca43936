"""CSV and other delimited text, split into a grid of text cells."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import polars as pl

from bouton.core.errors import InputError
from bouton.files import limits
from bouton.files.formats import aligned
from bouton.files.formats.formulas import unescape_formulas
from bouton.files.inference.header import is_value
from bouton.files.inference.separators import ONE_COLUMN, count_cells, find_separator
from bouton.files.options import ReadOptions
from bouton.files.raw import CellGrid, LineWindow

_LINE_END = re.compile(rb"\r\n?|\n")
_LONE_RETURN = re.compile(rb"\r(?!\n)")
_EXCEL_HINT = re.compile(rb'"?sep=([\t -~])"?[,;\t]*(?=[\r\n])')
_SAMPLE_LINES = 200
_SAMPLE_BYTES = 2**20


def split(data: bytes, name: str, options: ReadOptions, window: LineWindow) -> CellGrid:
    """`data` is UTF-8. Polars splits it where it is regular, and the csv module otherwise."""
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    hint = _EXCEL_HINT.match(data)
    skipped = options.skip_lines or int(bool(hint))
    if skipped:
        data = b"".join(_LINE_END.split(data, maxsplit=skipped)[skipped:])
    first = skipped + 1 + window.skipped
    with _long_cells_allowed():
        sample = _first_lines(data)
        separator = options.separator or (hint[1].decode() if hint else find_separator(sample))
        if separator == " ":
            grid = aligned.split(data.decode(), name, first)
        else:
            width = max(count_cells(sample, separator), default=1)
            grid = _split_with_polars(data, name, separator, width, first) or _split_with_csv(
                data, name, separator, first
            )
    if window.skipped:
        unshifted = grid.lines - window.skipped
        grid = replace(grid, lines=unshifted.zip_with(unshifted <= window.context, grid.lines))
    if _may_hold_long_cell(data):
        too_long = pl.any_horizontal(pl.all().str.len_bytes() > limits.MAX_CELL_BYTES)
        for line in grid.lines.filter(grid.cells.select(too_long).to_series()):
            raise limits.long_cell_error(f"{name}, line {line},")
    if b"'" in data:
        grid = replace(grid, cells=pl.DataFrame(list(map(unescape_formulas, grid.cells))))
    return replace(grid, window=window)


def _first_lines(data: bytes) -> list[str]:
    lines = _LINE_END.split(data[:_SAMPLE_BYTES], maxsplit=_SAMPLE_LINES)
    is_cut = len(lines) > _SAMPLE_LINES or (len(data) > _SAMPLE_BYTES and len(lines) > 1)
    return [line.decode(errors="ignore") for line in (lines[:-1] if is_cut else lines)]


def _may_hold_long_cell(data: bytes) -> bool:
    """A quick test: a cell over the limit covers a whole stride that has no line end."""
    stride = limits.MAX_CELL_BYTES // 2
    starts = range(0, len(data) - stride, stride)
    return any(data.find(b"\n", start, start + stride) < 0 for start in starts)


def _split_with_polars(
    data: bytes, name: str, separator: str, width: int, first: int
) -> CellGrid | None:
    """None unless each line is one row: Polars is lenient, or silent, about the rest."""
    has_quotes = b'"' in data
    if (
        data.startswith((b"x^", b"x\x01"))  # Polars takes these for compressed data.
        or (b"\r" in data and _LONE_RETURN.search(data))
        or (has_quotes and f"{separator} ".encode() in data and b' "' in data)
    ):
        return None
    # Short rows are padded, so a few wide ones can take far more memory than the file's size.
    if width > 100 or has_quotes:
        line_count = data.count(b"\n") + (not data.endswith(b"\n"))
        limits.check_shape(name, line_count, width)
    try:
        cells = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            schema={str(i): pl.String for i in range(max(width, 1))},
            missing_columns="insert",
        )
    except pl.exceptions.PolarsError:
        return None
    if has_quotes and cells.height != line_count:
        return None

    @cache
    def count() -> pl.Series:
        if not has_quotes and data.count(separator.encode()) == cells.height * (width - 1):
            return pl.repeat(width, cells.height, eager=True)
        lines = pl.read_lines(data).to_series()
        bare = lines.str.replace_all('"[^"]*"', "") if has_quotes else lines
        return bare.str.count_matches(separator, literal=True) + 1

    return CellGrid(cells, pl.int_range(first, first + cells.height, eager=True), count, separator)


def _split_with_csv(data: bytes, name: str, separator: str, first: int) -> CellGrid:
    # The added line end lets a quote that is left open on the last line show as such.
    lines = [*io.StringIO(data.decode(), newline="").readlines(), "\n"]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=b' "' in data)
    rows, starts, start = [], [], 0
    try:
        for row in reader:
            if reader.line_num > start + 1:
                spanned = lines[start : reader.line_num]
                _check_quotes(spanned, separator, len(row), f"{name}, line {start + first},")
            rows.append(row)
            starts.append(start + first)
            start = reader.line_num
    except csv.Error as error:
        raise limits.long_cell_error(f"{name}, line {start + first},") from error
    return CellGrid.from_rows(name, rows, starts, separator)


def _check_quotes(lines: list[str], separator: str, width: int, place: str) -> None:
    """A row may span lines, but a stray quote must not swallow the rows below it."""
    if sum(map(len, lines)) > limits.MAX_CELL_BYTES:
        raise limits.long_cell_error(place)
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
        stray = separator != ONE_COLUMN and len(lines) * width > 4
        stray = stray and width > 1 and _are_rows(lines, separator, width)
    except csv.Error:
        stray = True
    if stray:
        raise InputError(
            f"{place} opens a quote that runs on into the rows below it. "
            'Close it, or write it doubled ("") inside a quoted cell.'
        )


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether each line has a row's cells, and a later one has a value where the first has one."""
    first, *later = rows = [line.strip("\r\n").split(separator) for line in lines]
    is_all_quoted = first[0].startswith('"') and later[-1][-1].endswith('"')
    if is_all_quoted or any(len(row) != width for row in rows):
        return False
    values = [k for k, cell in enumerate(first) if is_value(cell.strip())]
    return not values or any(is_value(row[k].strip()) for row in later for k in values)


@contextmanager
def _long_cells_allowed() -> Iterator[None]:
    before = csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_BYTES))
    try:
        yield
    finally:
        csv.field_size_limit(before)
