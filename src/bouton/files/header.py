"""Decide which of the first rows holds the names, and where the data starts."""

import re
from collections import Counter
from itertools import pairwise, takewhile
from typing import NamedTuple

from bouton.files.marks import PLAIN_MARKS
from bouton.files.names import name_key
from bouton.files.numbers import LOOKS_NUMERIC
from bouton.files.readings import Expected

Row = list[str]
_LOOKS_DATED = re.compile(
    r"(?i)\d{1,4}[-/.:]\d{1,2}([-/.:]\d{1,4})?([ T]+[\d:.+\- ]*([ap]m|z|utc)?)?"
    r"|(\d\d?[ -][a-z]{3,9}[ -]|[a-z]{3,9} \d\d?, )\d{2,4}( [\d:]+)?"
)
_RULE = re.compile(r"[-=:+ ]*")
_BRACKETED = re.compile(r"[(\[].*[)\]]")


class Top(NamedTuple):
    header: int | None
    first_data: int


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, as names seldom do."""
    return bool(LOOKS_NUMERIC.fullmatch(cell) or _LOOKS_DATED.fullmatch(cell))


def find_top(rows: list[Row], has_header: bool | None, expected: Expected) -> Top:
    """`rows` are the first rows, with "" for blank cells. At least one cell is filled."""
    sample = _Sample(rows)
    header = None
    if has_header is not False:
        header = _row_with_names(rows, expected)
        if header is None:
            header = sample.row_above_values()
        had_none = any(reading.headerless_width for reading in expected.values())
        if header is None and (has_header or (not had_none and sample.first_row_may_be_names())):
            header = sample.first_wide_row()
    if header is None:
        return Top(None, sample.first_wide_row())
    below = [i for i in sample.filled[:-1] if i > header][:3]
    return Top(header, max(takewhile(sample.is_units_or_rule, below), default=header) + 1)


def _row_with_names(rows: list[Row], expected: Expected) -> int | None:
    if not expected:
        return None
    keys = {name_key(name) for name in expected}
    found = [len(keys.intersection(map(name_key, row))) for row in rows]
    return found.index(max(found)) if 2 * max(found) >= len(keys) else None


class _Sample:
    """The first rows, and what their lower half shows of each column."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        self.filled = [i for i, row in enumerate(rows) if any(row)]
        body = [rows[i] for i in self.filled[len(self.filled) // 2 :]]
        sizes = sorted(map(_size, body))
        self.usual_size = sizes[len(sizes) // 2]
        self.value_columns = [
            k for k, cells in enumerate(zip(*body[-20:], strict=True)) if _mostly_values(cells)
        ]
        # Each different row once, so that a repeated header does not make its names look like data.
        distinct = dict.fromkeys(tuple(rows[i]) for i in self.filled)
        self.counts = [Counter[str](cells) for cells in zip(*distinct, strict=True)]

    def first_wide_row(self) -> int:
        """The first row that is not a title or a comment."""
        wide = (i for i in self.filled if not self._is_title(self.rows[i]))
        return next(wide, self.filled[0])

    def row_above_values(self) -> int | None:
        """The fullest row that has names where the rows below it have numbers or dates."""
        best, best_rank, data_rows = None, (False, 0, False), 0
        for i in self.filled:
            row = self.rows[i]
            if i > 0 and not any(self.rows[i - 1]):
                # Details such as "Exported,2024-01-31" look like data, but end at an empty row.
                data_rows = 0 if data_rows < 10 and i < self.filled[-1] else data_rows
            if data_rows == 0 and self._names_values(i) and not self._is_title(row):
                after_gap = i > 0 and not any(self.rows[i - 1])
                rank = (not row[0].startswith(("# ", "##")), len(set(row) - {""}), after_gap)
                if rank > best_rank and (best is None or row != self.rows[best]):
                    best, best_rank = i, rank
            elif _size(row) >= self.usual_size and not self._is_title(row):
                data_rows += 1
        return best

    def first_row_may_be_names(self) -> bool:
        """Where numbers do not tell, names are the cells that do not come again below."""
        row = self.rows[self.first_wide_row()]
        if any(is_value(row[k]) for k in self.value_columns):
            return False
        again = sum(self.counts[k][cell] > 1 for k, cell in enumerate(row) if cell)
        return 2 * again <= _size(row)

    def is_units_or_rule(self, i: int) -> bool:
        row = self.rows[i]
        if all(map(_RULE.fullmatch, row)) and max(map(len, row)) >= 3:
            return True
        words = [word for word in self._words_among_values(row) if word not in ("M", "T", "-")]
        if not words or any(
            is_value(cell) or self.counts[k][cell] > 1 for k, cell in enumerate(row) if cell
        ):
            return False
        return len(words) > 1 or _size(row) == 1 or bool(_BRACKETED.fullmatch(words[0]))

    def _names_values(self, i: int) -> bool:
        words = self._words_among_values(self.rows[i])
        values = self._values(i)
        if len(words) >= max(len(values), 1):
            return True
        if not values or i == self.filled[-1]:
            return False
        below = self._values(next(k for k in self.filled if k > i))
        return _count_up(values, bool(words)) and not _count_up(below, bool(words))

    def _values(self, i: int) -> list[str]:
        return [self.rows[i][k] for k in self.value_columns if is_value(self.rows[i][k])]

    def _words_among_values(self, row: Row) -> list[str]:
        """Words in columns of values. One that comes again below is a mark, like M, not a name."""
        return [
            row[k]
            for k in self.value_columns
            if row[k] and not _is_value_or_mark(row[k]) and self.counts[k][row[k]] < 3
        ]

    def _is_lone_cell(self, row: Row) -> bool:
        return _size(row) == 1 and self.usual_size > 1 and (bool(row[0]) or self.usual_size > 2)

    def _is_title(self, row: Row) -> bool:
        is_comment = row[0].startswith("# ") and _size(row) != self.usual_size
        return is_comment or (self._is_lone_cell(row) and not any(map(is_value, row)))


def _size(row: Row) -> int:
    return len(row) - row.count("")


def _is_value_or_mark(cell: str) -> bool:
    return is_value(cell) or cell.lower() in PLAIN_MARKS


def _mostly_values(cells: tuple[str, ...]) -> bool:
    clear = [cell for cell in cells if cell and cell.lower() not in PLAIN_MARKS]
    return bool(clear) and 2 * sum(map(is_value, clear)) >= len(clear)


def _count_up(cells: list[str], beside_a_name: bool) -> bool:
    """Whether numbers run as names of columns do: years, 0 1 2, or wavelengths."""
    try:
        numbers = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        return beside_a_name and len(set(cells)) == len(cells) > 1
    steps = {round(after - before, 9) for before, after in pairwise(numbers)}
    if not steps or min(steps) * max(steps) <= 0:
        return False
    years = all(cell.isdigit() and 1900 <= int(cell) <= 2100 for cell in cells)
    counted = all(map(str.isdigit, cells)) and steps == {1} and numbers[0] in (0, 1)
    return (
        years
        or len(numbers) >= 12
        or (counted and (beside_a_name or len(numbers) > 2 + numbers[0]))
    )
