"""Turn a grid into data rows under names. Whatever is left out of the table is named."""

import math
import operator
import re
from collections.abc import Iterable
from functools import reduce

import polars as pl

from bouton.core.errors import InputError, counted
from bouton.files.inference.header import find_top, is_value
from bouton.files.inference.names import name_key, numbered, unique_names
from bouton.files.options import ReadOptions
from bouton.files.raw import Grid, RawTable
from bouton.files.schema import Schema

_TOP_ROWS = 200
_TOP_CELLS = 200_000
_LAST_ROWS = 30
_MARK = re.compile(r"(?i)[\w?-]{1,2}|n/a|nan|null|none")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|totale|totaal):?")


def arrange(grid: Grid, name: str, options: ReadOptions, expected: Schema) -> RawTable:
    rows = _Rows(grid, name)
    if len(rows.empty) == grid.cells.height:
        raise InputError(f"{name} has no filled cells. Check --sheet and --skip-lines, if given.")
    start = next(i for i in range(grid.cells.height) if i not in rows.empty)
    top = rows.text(start, min(_TOP_ROWS, max(_TOP_CELLS // grid.cells.width, 10)))
    header: int | None
    if options.skip_lines is not None and options.header:
        header, first_data = start, start + 1
    else:
        found = find_top(top, options.header, expected)
        header = None if found.header is None else start + found.header
        first_data = start + found.first_data
    names = top[header - start] if header is not None else []
    above = first_data if header is None else header
    rows.leave_out(
        range(start, above), "above the table", "If wrong, give --skip-lines and --header."
    )
    if header is not None:
        rows.left_out.add(header)
        rows.leave_out(range(header + 1, first_data), "below the names, as units or a rule")
        rows.leave_out_repeats(header, names)
    rows.leave_out_foot(first_data)
    cells, lines = rows.kept()
    if cells.is_empty():
        raise InputError(
            f"{name} has names but no rows of data. If it has no header, use --no-header."
        )
    rows.note_empty_rows(first_data, lines)
    filled = [k for k, column in enumerate(cells) if _has_text(column)] or [0]
    if header is None:
        rows.check_widths(cells, filled)
        width = max([filled[-1] + 1, *(r.headerless_width or 0 for r in expected.values())])
        positions = list(range(min(width, cells.width)))
        if options.header is None and not expected:
            span = f"{numbered(0)} to {numbered(positions[-1])}"
            rows.notices.append(
                f"{name} has no header, so its columns are {span}. If it has, use --header."
            )
        names = [""] * cells.width
    else:
        names = rows.fit_names(header, names, cells, filled)
        positions = sorted({*filled, *(k for k, cell in enumerate(names) if cell)})
        if options.header is None and not expected and any(map(is_value, names)):
            place = f"{rows.unit} {grid.lines[header]}"
            rows.notices.append(f"{name}: took {place} for names. If it is data, use --no-header.")
    short = rows.note_short_rows(cells, filled[-1], positions[-1])
    unique, renamed = unique_names([names[k] for k in positions], name)
    frame = pl.DataFrame(
        [cells.to_series(k).alias(label) for k, label in zip(positions, unique, strict=True)]
    )
    is_sheet, notices = grid.separator is None, rows.notices + renamed
    return RawTable(
        frame, name, lines, grid.separator, is_sheet, header is not None, notices, short
    )


class _Rows:
    """The rows of a grid, from which those that are not data are taken away one kind at a time."""

    def __init__(self, grid: Grid, name: str) -> None:
        self.grid, self.name = grid, name
        self.unit = "row" if grid.separator is None else "line"
        self.empty = set(_empty_rows(grid.cells))
        self.left_out: set[int] = set()
        self.notices: list[str] = []

    def text(self, start: int, count: int) -> list[list[str]]:
        rows = self.grid.cells.slice(start, count).rows()
        return [[(cell or "").strip() for cell in row] for row in rows]

    def leave_out(self, indices: Iterable[int], why: str, cure: str = "") -> None:
        if chosen := sorted(set(indices) - self.empty - self.left_out):
            self.left_out.update(chosen)
            first = next(filter(None, self.text(chosen[0], 1)[0]), "")[:40]
            place = self._places(self.grid.lines.gather(chosen))
            self.notices.append(f"{self.name}: left out {place} ({first!r}) {why}. {cure}".strip())

    def leave_out_repeats(self, header: int, names: list[str]) -> None:
        """The header again, as where files were joined, and the titles just above it."""
        cells, keys = self.grid.cells, [name_key(name) for name in names]
        named = [cells.to_series(k) for k, name in enumerate(names) if name][:2]
        if len(named) < 2:
            return
        alike = ((named[0] == named[0][header]) | (named[1] == named[1][header])).arg_true()
        alike = alike.filter(alike > header)
        repeats = []
        for i, row in zip(alike, cells[alike].iter_rows(), strict=True):
            if all(name_key(cell) == key for cell, key in zip(row, keys, strict=True)):
                repeats.append(i)
                while (i := i - 1) > header and (i in self.empty or self._is_note(i)):
                    repeats.append(i)
        self.leave_out(repeats, "as a repeated header or its title")

    def leave_out_foot(self, first_data: int) -> None:
        """Notes below the table, and a last row that adds up the others."""
        height = self.grid.cells.height
        upwards = (i for i in range(height - 1, first_data, -1) if i not in self.empty)
        notes: list[int] = []
        while (last := next(upwards, None)) and len(notes) < _LAST_ROWS and self._is_note(last):
            notes.append(last)
        if last is None:
            last = first_data
        # Right under a column of names, a lone word may be one more name.
        under_values = last < height and is_value(self.text(last, 1)[0][0])
        while notes and not (
            under_values or notes[-1] - 1 in self.empty or self._is_fence(notes[-1])
        ):
            last = notes.pop()
        self.leave_out(notes, "below the table")
        if last > first_data and _TOTAL.fullmatch(next(filter(None, self.text(last, 1)[0]), "")):
            if any(_adds_up(column[first_data : last + 1]) for column in self.grid.cells):
                self.leave_out([last], "as the total of the rows above it")
            else:
                place = f"{self.name}, {self.unit} {self.grid.lines[last]},"
                self.notices.append(f"{place} was read as data. If it is a total, delete it.")

    def kept(self) -> tuple[pl.DataFrame, pl.Series]:
        return self._without_dropped(self.grid.cells), self._of_kept(self.grid.lines)

    def note_empty_rows(self, first_data: int, kept_lines: pl.Series) -> None:
        """Those between the data's rows, and those with separators: they may be rows of gaps."""
        rows = sorted(i for i in self.empty if i >= first_data)
        if not rows or self.grid.cells.width == 1:
            return
        lines = self.grid.lines.gather(rows)
        counts = (lines > kept_lines[0]) & (lines < kept_lines[-1])
        if self.grid.separator:
            last_word = max(self.left_out, default=-1)
            is_divided = self.grid.count_cells().gather(rows) > 1
            counts |= is_divided & (pl.Series(rows) > last_word)
        if counts.any():
            self.notices.append(
                f"{self.name}: left out {self._places(lines.filter(counts))}, with no filled cell."
            )

    def check_widths(self, cells: pl.DataFrame, filled: list[int]) -> None:
        """With no header, the usual row sets the width."""
        if cells.to_series(filled[-1]).has_nulls():
            usual = max(self._of_kept(self.grid.count_cells()).mode())
            if (long := _filled_beyond(cells, filled, usual)).any():
                raise self._too_many(long, f"the usual {usual}")

    def fit_names(
        self, header: int, names: list[str], cells: pl.DataFrame, filled: list[int]
    ) -> list[str]:
        """The names, once it is sure that no row has more cells than the header."""
        if filled[-1] < len(names) and any(names[filled[-1] :]):
            return names
        width = int(self.grid.count_cells()[header])
        if not (long := _filled_beyond(cells, filled, width)).any():
            return names
        # R writes the labels of rows with no name above them.
        is_labelled = self.grid.separator in (" ", "\t") and cells.to_series(0).is_unique().all()
        if long.all() and filled[-1] == width and is_labelled:
            self.notices.append(f"{self.name} has one name too few, so the first column has none.")
            return ["", *names[:-1]]
        raise self._too_many(
            long, f"the {counted(width, 'name')} in line {self.grid.lines[header]}"
        )

    def note_short_rows(self, cells: pl.DataFrame, last_filled: int, last_named: int) -> list[int]:
        if not last_named or not cells.to_series(last_named).has_nulls():
            return []
        widths = self._of_kept(self.grid.count_cells())
        # Rows may stop before a column that is always empty, if some show that it is there.
        needed = 1 + (last_filled if (widths > last_named).any() else last_named)
        if len(short := self.kept()[1].filter(widths < needed)):
            self.notices.append(
                f"{self.name} has fewer than {needed} cells in {self._places(short)}. The last "
                "ones were taken as missing; if a separator was lost, cells have shifted."
            )
        return (widths < needed).arg_true().to_list()

    def _too_many(self, long: pl.Series, than: str) -> InputError:
        return InputError(
            f"{self.name} has more cells in {self._places(self.kept()[1].filter(long))} than "
            f"{than}. Put quotes around cells that hold {self.grid.separator!r}, "
            "or give --separator or --skip-lines."
        )

    def _of_kept(self, by_row: pl.Series) -> pl.Series:
        return self._without_dropped(by_row.to_frame()).to_series()

    def _without_dropped(self, frame: pl.DataFrame) -> pl.DataFrame:
        dropped = self.left_out | self.empty
        if self.grid.cells.width == 1:
            # With one column, an empty line between the others is a missing cell.
            start = next((i for i in range(frame.height) if i not in dropped), 0)
            end = next((i for i in reversed(range(frame.height)) if i not in dropped), 0)
            dropped -= {i for i in self.empty if start < i < end}
        if max(dropped, default=-1) < len(dropped):
            return frame.slice(len(dropped))
        return frame.filter(
            pl.repeat(True, frame.height, eager=True).scatter(sorted(dropped), False)
        )

    def _is_note(self, i: int) -> bool:
        first, *rest = self.text(i, 1)[0]
        return bool(rest) and not any(rest) and not is_value(first) and not _MARK.fullmatch(first)

    def _is_fence(self, i: int) -> bool:
        return self.text(i, 1)[0][0].startswith(("```", "# ", "\x1a"))

    def _places(self, lines: pl.Series) -> str:
        more = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
        return f"{self.unit}{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:5]))}{more}"


def _is_blank(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars_start().str.len_bytes() == 0).fill_null(True)


def _filled_beyond(cells: pl.DataFrame, filled: list[int], width: int) -> pl.Series:
    beyond = (~_is_blank(cells.to_series(k)) for k in filled if k >= width)
    return reduce(operator.or_, beyond, pl.Series([False]))


def _has_text(cells: pl.Series) -> bool:
    return bool((cells[0] or "").strip()) or not _is_blank(cells).all()


def _empty_rows(cells: pl.DataFrame) -> list[int]:
    """Each column is looked at only in the rows that are still blank, so this costs one column."""
    if cells.is_empty():
        return []
    rows = _is_blank(cells.to_series(0)).arg_true()
    for column in cells:
        if rows.is_empty():
            break
        rows = rows.filter(_is_blank(column.gather(rows)))
    return rows.to_list()


def _adds_up(cells: pl.Series) -> bool:
    numbers = cells.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    total = numbers[-1]
    return bool(total) and math.isclose(total, numbers[:-1].sum(), rel_tol=1e-3)
