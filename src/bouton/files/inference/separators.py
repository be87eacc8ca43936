"""Decide what divides a line into cells."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import groupby

from bouton.files.formats import aligned
from bouton.files.inference.numbers import LOOKS_NUMERIC

# Where two fit equally, the rarer in ordinary text is the separator.
_SEPARATORS = "\t;|,"
ONE_COLUMN = "\0"  # No text that is read holds this.
_QUOTED = re.compile('(?:"[^"]*")+')
_WIDE_GAP = re.compile(r"\S {2,}\S")


def find_separator(lines: list[str]) -> str:
    """The separator of these first lines: " " for aligned columns, or ONE_COLUMN."""
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    widths = {mark: count_cells(lines, mark) for mark in _SEPARATORS}
    fits = {mark: _fit(widths[mark]) for mark in _SEPARATORS}
    best = max(fits, key=lambda mark: fits[mark])
    if _is_aligned(lines, best if fits[best] else None, fits[best]):
        return " "
    if not fits[best] or _is_one_column_of_decimals(lines):
        return ONE_COLUMN
    rivals = [mark for mark in _SEPARATORS if fits[mark] >= 0.8 * fits[best]]
    # Commas that stand only between digits, beside another separator, are parts of numbers.
    if (
        len(rivals) > 1
        and "," in rivals
        and _commas_are_in_numbers(lines[len(lines) // 2 :], rivals)
    ):
        rivals.remove(",")
    # A mark that is in every row but not in the header belongs to the cells.
    runs = {mark: _even_share(widths[mark]) for mark in rivals}
    if max(runs.values()) >= 0.5:
        rivals = [mark for mark in rivals if runs[mark] == max(runs.values())]
    if len(rivals) == 1:
        return rivals[0]
    import clevercsv

    with suppress(clevercsv.Error):
        dialect = clevercsv.Detector().detect("\n".join(lines)[:20_000], delimiters=rivals)
        if dialect and dialect.delimiter in rivals:
            return str(dialect.delimiter)
    return best


def count_cells(lines: list[str], separator: str) -> list[int]:
    try:
        return [len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
    except csv.Error:
        return [line.count(separator) + 1 for line in lines]


def _fit(widths: list[int]) -> float:
    """From 0 to 2: the share of lines that are divided, plus the share that agree in width."""
    divided = [width for width in widths if width > 1]
    # Titles may be many, but then the last lines are divided.
    if not divided or (widths[0] == 1 and len(divided) < len(widths) / 2 and 1 in widths[-2:]):
        return 0
    return (len(divided) + max(Counter(divided).values())) / len(widths)


def _even_share(widths: list[int]) -> float:
    """The share of lines in the longest run that is divided alike."""
    runs = (len(list(run)) for width, run in groupby(widths) if width > 1)
    return max(runs, default=0) / len(widths)


def _commas_are_in_numbers(lines: list[str], rivals: list[str]) -> bool:
    others = "[" + re.escape("".join(mark for mark in rivals if mark != ",")) + "]"
    cells = (cell.strip(' "') for line in lines for cell in re.split(others, line))
    return all(LOOKS_NUMERIC.fullmatch(cell) for cell in cells if "," in cell)


def _is_one_column_of_decimals(lines: list[str]) -> bool:
    """A lone name above cells like 1,5 is not a title above two columns."""
    cell = re.compile(r"[+-]?[\d. ]+(,\d+|(,\d{3})+(\.\d+)?)?")
    named = len(lines) > 1 and not any(mark in lines[0] for mark in _SEPARATORS)
    return named and all(cell.fullmatch(line.strip()) for line in lines[1:])


def _is_aligned(lines: list[str], rival: str | None, rival_fit: float) -> bool:
    rows = [aligned.words(line) for line in lines]
    fit = _fit([len(row) for row in rows])
    unquoted = (re.sub('"[^"]*"', "_", line) for line in lines)
    has_gaps = sum(bool(_WIDE_GAP.search(line)) for line in unquoted) > len(lines) / 2
    body = rows[len(rows) // 2 :]
    if not fit or fit < rival_fit:
        return False
    if rival == "\t":
        return has_gaps
    if rival is not None:
        bare = (word for row in body for word in row if not _QUOTED.fullmatch(word))
        return all(LOOKS_NUMERIC.fullmatch(word) for word in bare if rival in word)
    if all(map(_QUOTED.fullmatch, rows[0])) and len(rows[0]) > 1:
        return True
    # Single spaces also stand inside the cells of a lone column: New York, 1 200, 3 May 2024.
    numeric = [bool(LOOKS_NUMERIC.fullmatch(word)) for row in body for word in row]
    if len({len(row) for row in rows}) == 1:
        return has_gaps or any(numeric)
    return has_gaps or (len(body[-1]) > 2 and sum(numeric) > 0.7 * len(numeric))
