"""Whitespace-separated and fixed-width text."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from bouton.core.errors import InputError
from bouton.files.inference.numbers import LOOKS_NUMERIC
from bouton.files.inference.separators import split_words
from bouton.files.raw import CellGrid

_WIDE_GAP = re.compile(r"\s{2,}|\t")


def split(text: str, name: str, first_line: int) -> CellGrid:
    lines = re.split(r"\r\n?|\n", text)
    rows = [split_words(line.removeprefix("# ")) for line in lines]
    usual = Counter(len(row) for row in rows if row).most_common(1)
    width = usual[0][0] if usual else 1
    body = [i for i, row in enumerate(rows) if row and not lines[i].startswith("#")]
    # Titles stand above the first line that is numbers, or the usual width, and its header.
    full = next((k for k, i in enumerate(body) if _is_full(rows[i], width)), 0)
    is_header = full < len(body) and not any(map(LOOKS_NUMERIC.fullmatch, rows[body[full]]))
    body = body[full if is_header else max(full - 1, 0) :]
    if ragged := [i for i in body if len(rows[i]) != width]:
        # A gap or a name with a space in it: counting words would shift the cells.
        table = [lines[i] for i in body]
        is_lined_up = any(map(_WIDE_GAP.search, table))
        if cells := is_lined_up and (_split_at_wide_gaps(table) or _split_fixed_width(table)):
            for i, row in zip(body, cells, strict=True):
                rows[i] = row
        elif ragged := [i for i in ragged if i != body[0]]:
            raise InputError(
                f"{name}, line {ragged[0] + first_line}, has {len(rows[ragged[0]])} cells where "
                f"most have {width}, and spaces cannot show which are meant. Write ? in empty "
                "cells and quotes around names, or give --separator or --skip-lines."
            )
    rows = [[_unquoted(cell) for cell in row] for row in rows]
    return CellGrid.from_rows(name, rows, range(first_line, first_line + len(rows)), " ")


def _is_full(row: list[str], width: int) -> bool:
    return len(row) == width or 2 * sum(bool(LOOKS_NUMERIC.fullmatch(w)) for w in row) > len(row)


def _unquoted(cell: str) -> str:
    quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"') if quoted else cell


def _split_at_wide_gaps(lines: list[str]) -> list[list[str]] | None:
    rows = [_WIDE_GAP.split(line.strip()) for line in lines]
    return rows if len({len(row) for row in rows}) == 1 and _are_cells(rows) else None


def _split_fixed_width(lines: list[str]) -> list[list[str]] | None:
    """Cut where every line has a space, unless what follows has no name above it."""
    lines = [line.expandtabs() for line in lines]
    is_used = np.zeros(max(map(len, lines)) + 1, dtype=bool)
    for line in lines:
        is_used[: len(line)] |= np.frombuffer(line.encode("utf-32-le"), np.uint32) != ord(" ")
    spans = np.flatnonzero(np.diff(is_used, prepend=False)).reshape(-1, 2).tolist()
    starts = [0] + [
        start
        for (_, last_end), (start, end) in pairwise(spans)
        if start - last_end > 1
        or all(_has_text(part, start, end) for part in (lines[:1], lines[1:]))
    ]
    cuts = list(zip(starts, [*starts[1:], None], strict=True))
    rows = [[line[start:end].strip() for start, end in cuts] for line in lines]
    return rows if _are_cells(rows) else None


def _has_text(lines: list[str], start: int, end: int) -> bool:
    return any(line[start:end].strip() for line in lines)


def _are_cells(rows: list[list[str]]) -> bool:
    """Whether the split gave columns, none of which holds two numbers run together."""
    parts = (cell.split() for row in rows for cell in row if " " in cell)
    return len(rows[0]) > 1 and not any(all(map(LOOKS_NUMERIC.fullmatch, part)) for part in parts)
