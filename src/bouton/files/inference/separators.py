"""Separator detection. Consistent row widths decide, and CleverCSV breaks ties."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import groupby

from bouton.files.inference.numbers import LOOKS_NUMERIC

# Where two fit equally, the rarer in ordinary text is the separator.
_SEPARATORS = "\t;|,"
ONE_COLUMN = "\0"  # No text that is read holds this.
_QUOTED = re.compile('(?:"[^"]*")+')
_WORD = re.compile(r'"[^"]*"(?:"[^"]*"|\S)*|\S+')
_WIDE_GAP = re.compile(r"\S {2,}\S")


def find_separator(lines: list[str]) -> str:
    """The separator of these first lines: " " for aligned columns, or ONE_COLUMN."""
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    widths = {char: count_cells(lines, char) for char in _SEPARATORS}
    scores = {char: _score(widths[char]) for char in _SEPARATORS}
    best = max(scores, key=lambda char: scores[char])
    if _is_aligned(lines, best if scores[best] else None, scores[best]):
        return " "
    if not scores[best] or _is_one_column_of_decimals(lines):
        return ONE_COLUMN
    candidates = [char for char in _SEPARATORS if scores[char] >= 0.8 * scores[best]]
    # Commas that stand only between digits, beside another separator, are parts of numbers.
    if (
        len(candidates) > 1
        and "," in candidates
        and _commas_are_in_numbers(lines[len(lines) // 2 :], candidates)
    ):
        candidates.remove(",")
    # A character that is in every row but not in the header belongs to the cells.
    runs = {char: _longest_run_share(widths[char]) for char in candidates}
    if max(runs.values()) >= 0.5:
        candidates = [char for char in candidates if runs[char] == max(runs.values())]
    if len(candidates) == 1:
        return candidates[0]
    import clevercsv

    with suppress(clevercsv.Error):
        dialect = clevercsv.Detector().detect("\n".join(lines)[:20_000], delimiters=candidates)
        if dialect and dialect.delimiter in candidates:
            return str(dialect.delimiter)
    return best


def count_cells(lines: list[str], separator: str) -> list[int]:
    try:
        return [len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
    except csv.Error:
        return [line.count(separator) + 1 for line in lines]


def split_words(line: str) -> list[str]:
    """Split at spaces outside quotes."""
    return _WORD.findall(line) if '"' in line else line.split()


def _score(widths: list[int]) -> float:
    """From 0 to 2: the share of lines that are divided, plus the share that agree in width."""
    divided = [width for width in widths if width > 1]
    # Titles may be many, but then the last lines are divided.
    if not divided or (widths[0] == 1 and len(divided) < len(widths) / 2 and 1 in widths[-2:]):
        return 0
    return (len(divided) + max(Counter(divided).values())) / len(widths)


def _longest_run_share(widths: list[int]) -> float:
    """The share of lines in the longest run that is divided alike."""
    runs = (len(list(run)) for width, run in groupby(widths) if width > 1)
    return max(runs, default=0) / len(widths)


def _commas_are_in_numbers(lines: list[str], candidates: list[str]) -> bool:
    others = "[" + re.escape("".join(char for char in candidates if char != ",")) + "]"
    cells = (cell.strip(' "') for line in lines for cell in re.split(others, line))
    return all(LOOKS_NUMERIC.fullmatch(cell) for cell in cells if "," in cell)


def _is_one_column_of_decimals(lines: list[str]) -> bool:
    """A lone name above cells like 1,5 is not a title above two columns."""
    cell = re.compile(r"[+-]?[\d. ]+(,\d+|(,\d{3})+(\.\d+)?)?")
    named = len(lines) > 1 and not any(char in lines[0] for char in _SEPARATORS)
    return named and all(cell.fullmatch(line.strip()) for line in lines[1:])


def _is_aligned(lines: list[str], separator: str | None, separator_score: float) -> bool:
    rows = [split_words(line) for line in lines]
    score = _score([len(row) for row in rows])
    unquoted = (re.sub('"[^"]*"', "_", line) for line in lines)
    has_gaps = sum(bool(_WIDE_GAP.search(line)) for line in unquoted) > len(lines) / 2
    body = rows[len(rows) // 2 :]
    if not score or score < separator_score:
        return False
    if separator == "\t":
        return has_gaps
    if separator is not None:
        bare = (word for row in body for word in row if not _QUOTED.fullmatch(word))
        return all(LOOKS_NUMERIC.fullmatch(word) for word in bare if separator in word)
    if all(map(_QUOTED.fullmatch, rows[0])) and len(rows[0]) > 1:
        return True
    # Single spaces also stand inside the cells of a lone column: New York, 1 200, 3 May 2024.
    numeric = [bool(LOOKS_NUMERIC.fullmatch(word)) for row in body for word in row]
    if len({len(row) for row in rows}) == 1:
        return has_gaps or any(numeric)
    return has_gaps or (len(body[-1]) > 2 and sum(numeric) > 0.7 * len(numeric))
