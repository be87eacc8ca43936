"""Header detection: which of the first rows holds the names, and where the data starts."""

import re
from collections import Counter
from itertools import pairwise, takewhile

from bouton.files.formats.image_names import is_image_name
from bouton.files.inference.missing_values import NA_MARKERS
from bouton.files.inference.names import name_key
from bouton.files.inference.numbers import LOOKS_NUMERIC
from bouton.files.schema import Schema

Row = list[str]
_LOOKS_LIKE_DATE = re.compile(
    r"(?i)\d{1,4}[-/.:]\d{1,2}([-/.:]\d{1,4})?([ T]+[\d:.+\- ]*([ap]m|z|utc)?)?"
    r"|(\d\d?[ -][a-z]{3,9}[ -]|[a-z]{3,9} \d\d?, )\d{2,4}( [\d:]+)?"
)
_RULE = re.compile(r"[-=:+ ]*")
_BRACKETED = re.compile(r"[(\[].*[)\]]")


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, as names seldom do."""
    return bool(LOOKS_NUMERIC.fullmatch(cell) or _LOOKS_LIKE_DATE.fullmatch(cell))


def find_header(
    rows: list[Row], has_header: bool | None, expected: Schema
) -> tuple[int | None, int]:
    """The indices of the header and of the first data row. Blank cells are "", but not all are."""
    sample = _FirstRows(rows)
    header = None
    if has_header is not False:
        header = _row_with_expected_names(rows, expected)
        if header is None:
            header = sample.row_above_values()
        was_headerless = any(column.headerless_width for column in expected.values())
        if header is None and (
            has_header or (not was_headerless and sample.first_row_may_be_names())
        ):
            header = sample.first_wide_row()
    if header is None:
        return None, sample.first_wide_row()
    below = [i for i in sample.filled[:-1] if i > header][:3]
    for i in below:  # A name may be merged down into the row of units.
        rows[i] = [
            "" if cell == name else cell for cell, name in zip(rows[i], rows[header], strict=True)
        ]
    return header, max(takewhile(sample.is_units_or_rule, below), default=header) + 1


def _row_with_expected_names(rows: list[Row], expected: Schema) -> int | None:
    if not expected:
        return None
    keys = {name_key(name) for name in expected}
    found = []
    for row in rows:
        found.append(len(keys.intersection(map(name_key, row))))
        if found[-1] == len(keys):
            break
    return found.index(max(found)) if 2 * max(found) >= len(keys) else None


class _FirstRows:
    """The first rows, and what their lower half shows of each column."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        self.filled = [i for i, row in enumerate(rows) if any(row)]
        body = [rows[i] for i in self.filled[len(self.filled) // 2 :]]
        sizes = sorted(map(_count_filled, body))
        self.usual_size, self.full_size = sizes[len(sizes) // 2], sizes[len(sizes) * 9 // 10]
        self.value_columns = [
            k for k, cells in enumerate(zip(*body[-20:], strict=True)) if _mostly_values(cells)
        ]
        # Each distinct row once, so that a repeated header does not make its names look like data.
        distinct = dict.fromkeys(tuple(rows[i]) for i in self.filled)
        self.counts = [Counter[str](cells) for cells in zip(*distinct, strict=True)]

    def first_wide_row(self) -> int:
        """The first row that is not a title, a comment or a narrow line of metadata above a gap."""
        wide = [i for i in self.filled if not self._is_title(self.rows[i])] or self.filled
        full = next((i for i in wide if _count_filled(self.rows[i]) >= self.usual_size), wide[0])
        is_below_metadata = self._follows_gap(full) and not any(
            map(self._values, wide[: wide.index(full)])
        )
        return full if is_below_metadata else wide[0]

    def row_above_values(self) -> int | None:
        """The fullest row that has names where the rows below it have numbers or dates."""
        best, best_rank, data_rows = None, (False, 0, False), 0
        for i in self.filled[:-1]:
            row = self.rows[i]
            # Metadata such as "Rows,120" looks like data. It is short, and ends at an empty row.
            if data_rows == 10:
                break
            may_end_metadata = self._follows_gap(i) and not self._values(i)
            if self._is_title(row):
                continue
            if (data_rows == 0 or may_end_metadata) and self._may_name_values(i):
                is_comment = row[0].startswith(("# ", "##"))
                rank = (
                    not is_comment,
                    len(set(row) - {""}),
                    self._follows_gap(i) and not data_rows,
                )
                if rank > best_rank and (best is None or row != self.rows[best]):
                    best, best_rank = i, rank
            elif self._is_like_data(i):
                data_rows += 1
        return best

    def first_row_may_be_names(self) -> bool:
        """Where numbers do not tell, names are the cells that do not recur below."""
        row = self.rows[self.first_wide_row()]
        if any(is_value(row[k]) for k in self.value_columns):
            return False
        pairs = zip(row, self.rows[self.filled[-1]], strict=True)
        if any(is_image_name(first) and is_image_name(last) for first, last in pairs):
            return False
        recurring = sum(self.counts[k][cell] > 1 for k, cell in enumerate(row) if cell)
        return 2 * recurring <= _count_filled(row)

    def is_units_or_rule(self, i: int) -> bool:
        row = self.rows[i]
        recurs = any(self.counts[k][cell] > 1 for k, cell in enumerate(row) if cell)
        if any(row) and all(map(_RULE.fullmatch, row)) and (max(map(len, row)) >= 3 or not recurs):
            return True
        words = [word for word in self._words_among_values(row) if word not in ("M", "T", "-")]
        if not words or recurs or any(map(is_value, row)):
            return False
        has_labels = _count_filled(row) > sum(bool(row[k]) for k in self.value_columns)
        return len(words) > 1 or not has_labels or bool(_BRACKETED.fullmatch(words[0]))

    def _may_name_values(self, i: int) -> bool:
        words = self._words_among_values(self.rows[i])
        values = self._values(i)
        if len(words) >= max(len(values), 1):
            return True
        first = self.rows[i][0]
        if words == [first] and len(first) > 1 and self.counts[0][first] == 1:
            return True  # As in "id,10,20".
        below = [self._values(k) for k in self.filled if k > i][:10]
        if _are_years(values) and len(values) > 3:  # Amounts that grow each year run in order too.
            return not any(map(_are_years, below))
        is_labelled = bool(words) or (not is_value(first) and self.counts[0][first] == 1)
        return _is_name_sequence(values, is_labelled) and not any(
            _is_name_sequence(row, is_labelled) for row in below
        )

    def _follows_gap(self, i: int) -> bool:
        return i > 0 and not any(self.rows[i - 1])

    def _is_like_data(self, i: int) -> bool:
        """Whether a row is full, with its numbers and dates where the last row has them."""
        row, last = self.rows[i], self.rows[self.filled[-1]]
        pairs = [
            (row[k], last[k]) for k in self.value_columns if is_value(row[k]) and is_value(last[k])
        ]
        clash = any(
            bool(LOOKS_NUMERIC.fullmatch(a)) != bool(LOOKS_NUMERIC.fullmatch(b)) for a, b in pairs
        )
        return _count_filled(row) >= self.usual_size and not clash

    def _values(self, i: int) -> list[str]:
        return [self.rows[i][k] for k in self.value_columns if is_value(self.rows[i][k])]

    def _words_among_values(self, row: Row) -> list[str]:
        """Words in columns of values. One that recurs below is a marker, like M."""
        return [
            row[k]
            for k in self.value_columns
            if row[k] and not _is_value_or_na(row[k]) and self.counts[k][row[k]] < 3
        ]

    def _is_lone_cell(self, row: Row) -> bool:
        return (
            _count_filled(row) == 1 and self.full_size > 1 and (bool(row[0]) or self.full_size > 2)
        )

    def _is_title(self, row: Row) -> bool:
        is_comment = row[0].startswith("# ") and _count_filled(row) != self.usual_size
        return is_comment or (self._is_lone_cell(row) and not any(map(is_value, row)))


def _count_filled(row: Row) -> int:
    return len(row) - row.count("")


def _is_value_or_na(cell: str) -> bool:
    return is_value(cell) or cell.lower() in NA_MARKERS


def _mostly_values(cells: tuple[str, ...]) -> bool:
    present = [cell for cell in cells if cell and cell.lower() not in NA_MARKERS]
    return bool(present) and 2 * sum(map(is_value, present)) >= len(present)


def _is_name_sequence(cells: list[str], is_labelled: bool) -> bool:
    """Whether numbers run as names of columns do: years, 0 1 2, 10 20 30, or wavelengths."""
    try:
        numbers = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        return len(set(cells)) > 2 and all(map(_LOOKS_LIKE_DATE.fullmatch, cells))
    steps = {after - before for before, after in pairwise(numbers)}
    if not steps or min(steps) * max(steps) <= 0:
        return False
    are_whole = all(map(str.isdigit, cells))
    years = are_whole and min(numbers) >= 1900 and max(numbers) <= 2100
    even = are_whole and len(steps) == 1 and len(numbers) >= 3
    return years or len(numbers) >= 12 or (even and (is_labelled or numbers[:2] == [0, 1]))


def _are_years(cells: list[str]) -> bool:
    """Whether they are years in a row."""
    first = int(cells[0]) if cells and re.fullmatch("(19|20)[0-9][0-9]", cells[0]) else None
    return first is not None and cells == [str(first + n) for n in range(len(cells))]
