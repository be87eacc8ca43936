"""Which rows of a grid are data. Every row that is left out is named in a notice."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import polars as pl

from bouton.core.errors import InputError
from bouton.core.notices import Notice, notice
from bouton.files.inference.header import find_header, is_value
from bouton.files.inference.missing_values import NA_MARKERS
from bouton.files.inference.names import name_key
from bouton.files.options import ReadOptions
from bouton.files.raw import CellGrid, RowList
from bouton.files.schema import Schema

# How much of the top is searched for the header.
_TOP_ROWS, _TOP_CELLS = 200, 200_000
_MAX_FOOTNOTES, _MAX_GAPS, _COMPARED_ROWS = 30, 100, 10
_MARKER = re.compile(r"(?i)[\w?-]{1,2}|n/a|nan|null|none")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|totale|totaal):?")


class RowFilter:
    """Drops the rows of a grid that are not data, one kind at a time."""

    def __init__(self, grid: CellGrid, name: str) -> None:
        self.grid, self.name = grid, name
        self.unit = "row" if grid.separator is None else "line"
        self.empty = set(_empty_rows(grid.cells))
        self.dropped: set[int] = set()
        self.height = grid.cells.height
        """Without any further table below."""
        self.notices: list[Notice] = []

    def notify(self, template: str, **facts: Any) -> None:
        self.notices.append(notice(template, table=self.name, **facts))

    def report(self, lines: pl.Series, template: str, **facts: Any) -> None:
        """A notice with these lines as its `count`. A batch reports only its own."""
        if len(own := lines[self.grid.window.select(lines)]):
            self.notify(template, count=RowList.of(self.unit, own), **facts)

    def drop_top(self, options: ReadOptions, expected: Schema) -> tuple[int | None, int]:
        """Drop titles, the header and units. Gives the header's and first data row's indices."""
        height, width = self.grid.cells.shape
        start = next((i for i in range(height) if i not in self.empty), height)
        top = self._rows(start, min(_TOP_ROWS, max(_TOP_CELLS // max(width, 1), 10)))
        if not any(map(any, top)):
            raise InputError(
                f"{self.name} has no filled cells. Check --sheet and --skip-lines, if given."
            )
        header: int | None = start
        first_data = start + 1
        if options.skip_lines is None or not options.header:
            header, first_data = find_header(top, options.header, expected)
            header, first_data = None if header is None else start + header, start + first_data
        titles = range(start, first_data if header is None else header)
        self._drop(titles, "above the table. If wrong, give --skip-lines and --header.")
        if header is not None:
            self.dropped.add(header)
            self._drop(range(header + 1, first_data), "below the names, as units or a rule.")
        return header, first_data

    def drop_second_table(self, header: int | None, first_data: int) -> None:
        """Drop another table below this one, and repeats of the header within this one."""
        repeats = [] if header is None else self._repeated_headers(header)
        after_gaps = self._first_wide_rows_after_gaps(first_data)
        for names in sorted({*repeats, *after_gaps}):
            if self._starts_table(names, first_data, is_repeat=names in repeats):
                self.height = self._titles_above(names, first_data).start
                if self.grid.window.last is not None:
                    raise InputError(
                        f"{self.name} has a second table from line {self.grid.lines[names]}. "
                        "Save each table as a file of its own."
                    )
                reason = "as a second table. To read that one, give --skip-lines."
                self._drop(range(self.height, self.grid.cells.height), reason)
                break
        above = (i for names in repeats for i in self._titles_above(names, first_data))
        self._drop([*repeats, *above], "as a repeated header or its title.")

    def keep_rows_of_blanks(self, first_data: int) -> None:
        """Answers are matched to rows by position, so only an empty line is no row of blanks."""
        if not self.empty or self.grid.cells.width == 1:
            return
        upwards = range(self.height - 1, -1, -1)
        end = next((i for i in upwards if i not in self.empty and i not in self.dropped), 0)
        if inner := sorted(i for i in self.empty if first_data <= i < end):
            widths = zip(inner, self.grid.count_cells().gather(inner), strict=True)
            kept = [i for i, width in widths if width > 1 and i + 1 not in self.dropped]
            self.empty.difference_update(kept)
            self.report(self.grid.lines.gather(kept), "{table}: kept {count}, with no filled cell.")

    def drop_footer(self, first_data: int) -> None:
        """Drop footnotes, and a last row that adds up the others."""
        height = self.height
        upwards = (i for i in range(height - 1, first_data, -1) if i not in self.empty)
        notes: list[int] = []
        while (last := next(upwards, None)) and len(notes) < _MAX_FOOTNOTES and self._is_note(last):
            notes.append(last)
        if last is None:
            last = first_data
        # Right under a column of names, a lone word may be one more name.
        under_values = last < height and is_value(self.row(last)[0])
        while notes and not (
            under_values or notes[-1] - 1 in self.empty or self._is_fence(notes[-1])
        ):
            last = notes.pop()
        self._drop(notes, "below the table.")
        if last > first_data and _TOTAL.fullmatch(self._first_cell(last)):
            if any(_adds_up(column[first_data : last + 1]) for column in self.grid.cells):
                self._drop([last], "as the total of the rows above it.")
            else:
                template = "{table}, {count}, was read as data. If it is a total, delete it."
                self.report(self.grid.lines.gather([last]), template)

    def keep(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The data rows of a frame that is as high as the grid."""
        dropped = self.dropped | self.empty
        if self.grid.cells.width == 1:
            # With one column, an empty line between the others is a missing cell.
            start = next((i for i in range(frame.height) if i not in dropped), 0)
            end = next((i for i in reversed(range(frame.height)) if i not in dropped), 0)
            dropped -= {i for i in self.empty if start < i < end}
        if max(dropped, default=-1) < len(dropped):
            return frame.slice(len(dropped))
        is_kept = pl.repeat(True, frame.height, eager=True).scatter(sorted(dropped), False)
        return frame.filter(is_kept)

    def keep_of(self, by_row: pl.Series) -> pl.Series:
        return self.keep(by_row.to_frame()).to_series()

    def report_empty_rows(self, first_data: int, data_lines: pl.Series) -> None:
        """Those between data rows, and those with separators: they may be rows of missing cells."""
        rows = sorted(i for i in self.empty if first_data <= i < self.height)
        if not rows or self.grid.cells.width == 1:
            return
        lines = self.grid.lines.gather(rows)
        may_be_data = (lines > data_lines[0]) & (lines < data_lines[-1])
        if self.grid.separator:
            has_separators = self.grid.count_cells().gather(rows) > 1
            may_be_data |= has_separators & (pl.Series(rows) > max(self.dropped, default=-1))
        self.report(lines.filter(may_be_data), "{table}: left out {count}, with no filled cell.")

    def row(self, i: int) -> list[str]:
        return self._rows(i, 1)[0]

    def _drop(self, indices: Iterable[int], reason: str) -> None:
        if chosen := sorted(set(indices) - self.empty - self.dropped):
            self.dropped.update(chosen)
            lines = self.grid.lines.gather(chosen)
            if own := chosen[self.grid.window.select(lines)]:
                template = "{table}: left out {count} ({first!r}) " + reason
                self.report(lines, template, first=self._first_cell(own[0])[:40])

    def _repeated_headers(self, header: int) -> list[int]:
        """Files that were joined repeat the header."""
        cells, keys = self.grid.cells, [name_key(name) for name in self.row(header)]
        named = [cells.to_series(k) for k, name in enumerate(self.row(header)) if name][:2]
        if len(named) < 2:
            return []
        alike = ((named[0] == named[0][header]) | (named[1] == named[1][header])).arg_true()
        alike = alike.filter(alike > header)
        return [
            i
            for i, row in zip(alike, cells[alike].iter_rows(), strict=True)
            if all(name_key(cell) == key for cell, key in zip(row, keys, strict=True))
        ]

    def _titles_above(self, row: int, first_data: int) -> range:
        top = row
        while top > first_data and (top - 1 in self.empty or self._is_note(top - 1)):
            top -= 1
        return range(top, row)

    def _first_wide_rows_after_gaps(self, first_data: int) -> Iterator[int]:
        """Where a second table could have its names. A file with many gaps is just spaced out."""
        ends = [i + 1 for i in self.empty if i > first_data and i + 1 not in self.empty]
        for end in ends if len(ends) <= _MAX_GAPS else ():
            rows = range(end, self.height)[:_MAX_FOOTNOTES]
            yield from islice((i for i in rows if i not in self.empty and not self._is_note(i)), 1)

    def _starts_table(self, names: int, first_data: int, is_repeat: bool) -> bool:
        """Whether a row has new names above values, or the same ones above another kind of row."""
        titles = self._titles_above(names, first_data)
        has_title = not self.empty.issuperset(titles)
        if is_repeat and not has_title:
            return False
        start = max(first_data, titles.start - _COMPARED_ROWS)
        above = [row for row in self._rows(start, titles.start - start) if any(row)]
        below = [row for row in self._rows(names + 1, _COMPARED_ROWS) if any(row)]
        if len(above) < 2 or not below:
            return False
        columns = {k: c for k, c in enumerate(zip(*above, strict=True)) if all(map(is_value, c))}
        if is_repeat:
            # Such as months, 202401, above years. A measurement's digits vary by chance.
            forms = set(map(_form, columns.get(0, ())))
            return len(forms) == 1 and len(above) > 2 and not forms & {_form(r[0]) for r in below}
        cells = [cell for k in columns if (cell := self.row(names)[k])]
        words = {c for c in cells if not (_MARKER.fullmatch(c) or c.lower() in NA_MARKERS)}
        are_names = len(set(cells)) == len(cells) and not any(map(is_value, cells))
        return are_names and len(words) + has_title > 1 and any(map(is_value, below[0]))

    def _rows(self, start: int, count: int) -> list[list[str]]:
        rows = self.grid.cells.slice(start, count).rows()
        return [[(cell or "").strip() for cell in row] for row in rows]

    def _first_cell(self, i: int) -> str:
        return next(filter(None, self.row(i)), "")

    def _is_note(self, i: int) -> bool:
        first, *rest = self.row(i)
        return bool(rest) and not any(rest) and not (is_value(first) or _MARKER.fullmatch(first))

    def _is_fence(self, i: int) -> bool:
        """A Markdown fence, a comment, or the end-of-file character of DOS."""
        return self.row(i)[0].startswith(("```", "# ", "\x1a"))


def _form(cell: str) -> str:
    return re.sub(r"\d", "9", cell)


def is_blank(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars_start().str.len_bytes() == 0).fill_null(True)


def _empty_rows(cells: pl.DataFrame) -> list[int]:
    """Each column is looked at only in the rows that are still blank, so this costs one column."""
    if cells.is_empty():
        return []
    rows = is_blank(cells.to_series(0)).arg_true()
    for column in cells:
        if rows.is_empty():
            break
        rows = rows.filter(is_blank(column.gather(rows)))
    return rows.to_list()


def _adds_up(cells: pl.Series) -> bool:
    numbers = cells.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    total = numbers[-1]
    return bool(total) and math.isclose(total, numbers[:-1].sum(), rel_tol=1e-3)
