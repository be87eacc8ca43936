"""Find the two cells nearest to each row, on the values that the row has. A gap is NaN.

The nearest cell w to a row x has the highest score x.w - w.w / 2, so a matrix product does the
work. Each lane holds another row, and ranking needs no step across lanes. Scores exist for one
panel of rows and one strip of cells at a time, and never leave the processor's first cache.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bouton.compute.gemm import PANEL, STRIP, Matrix, Prefetch, matmul, transpose_square
from bouton.compute.jit import inline, kernel, routine
from bouton.compute.memory import clear, copy, load, read, store, write
from bouton.compute.processor import LANES
from bouton.compute.vector import lane_sum, splat, where

_CELLS_A_STRIP = 2 * STRIP
# Scores that differ by less than this share of their terms may owe their order to rounding.
_ROUNDING = 2.0**-20
# The lines of a panel's ranking.
_TOP, _NEXT, _TOP_CELL, _NEXT_CELL, _LENGTH, _RANKING = range(0, 6 * PANEL, PANEL)


class Rows(NamedTuple):
    at: int
    height: int
    width: int
    stride: int


def scratch_size(stride: int) -> int:
    return _RANKING + (_CELLS_A_STRIP + 1 + 3 * stride) * PANEL


@inline
def squared_distance(row: int, cell: int, stride: int) -> float:
    total = splat(0.0)
    for lane in range(0, stride, LANES):
        step = load(row + lane) - load(cell + lane)
        total += where(step == step, step * step, 0.0)
    return float(lane_sum(total))


@routine
def nearest_two(row: int, cells: Rows) -> tuple[int, int]:
    """By subtraction: slower than the product, but it loses no digits. The first wins a tie."""
    best, second, least, next_least = 0, 0, math.inf, math.inf
    for cell in range(cells.height):
        distance = squared_distance(row, cells.at + cell * cells.stride, cells.stride)
        if distance < least:
            best, second, least, next_least = cell, best, distance, least
        elif distance < next_least:
            second, next_least = cell, distance
    return best, second


@kernel
def write_terms(cells: Rows, terms: int) -> None:
    """For each cell, what a row is multiplied by: -w.w / 2, then w, then each -w[j]^2 / 2."""
    for cell in range(cells.height):
        line, total = terms + cell * (1 + 2 * cells.width), 0.0
        for column in range(cells.width):
            weight = read(cells.at + cell * cells.stride + column)
            write(line + 1 + column, weight)
            write(line + 1 + cells.width + column, -0.5 * weight * weight)
            total -= 0.5 * weight * weight
        write(line, total)


@routine
def _lay_out(source: int, width: int, stride: int, panel: int, lengths: int) -> bool:
    """Turn a panel of rows on its side, to face the terms: 1, then x, then 1 where x is known.

    Returns whether any row has a gap.
    """
    values, gaps = panel + PANEL, splat(0.0)
    for lane in range(0, PANEL, LANES):
        for column in range(0, stride, LANES):
            square = source + lane * stride + column
            transpose_square(values + column * PANEL + lane, PANEL, square, stride)
        length = splat(0.0)
        for at in range(values + lane, values + width * PANEL, PANEL):
            value = load(at)
            known = where(value == value, 1.0, 0.0)
            value = where(value == value, value, 0.0)
            store(at, value)
            store(at + width * PANEL, known)
            length += value * value
            gaps += 1.0 - known
        store(panel + lane, splat(1.0))
        store(lengths + lane, length)
    return bool(lane_sum(gaps) > 0)


@routine
def _rank(scores: int, first: int, count: int, ranking: int) -> None:
    """Let a strip of cells compete with the two best so far."""
    for lane in range(0, PANEL, LANES):
        at, cell = ranking + lane, splat(first)
        top, top_cell = load(at + _TOP), load(at + _TOP_CELL)
        next_, next_cell = load(at + _NEXT), load(at + _NEXT_CELL)
        for number in range(count):
            score = load(scores + number * PANEL + lane)
            next_cell = where(score > top, top_cell, where(score > next_, cell, next_cell))
            top_cell = where(score > top, cell, top_cell)
            next_ = max(next_, min(score, top))
            top = max(score, top)
            cell += 1.0
        store(at + _TOP, top)
        store(at + _TOP_CELL, top_cell)
        store(at + _NEXT, next_)
        store(at + _NEXT_CELL, next_cell)


@kernel
def match(
    rows: Rows,
    cells: Rows,
    terms: int,
    scratch: int,
    best: NDArray[np.int32],
    second: NDArray[np.int32],
) -> None:
    width, stride, line = rows.width, rows.stride, 1 + 2 * rows.width
    ranking, scores = scratch, scratch + _RANKING
    panel = scores + _CELLS_A_STRIP * PANEL
    last_rows = panel + (1 + 2 * stride) * PANEL
    for first in range(0, rows.height, PANEL):
        source, height = rows.at + first * stride, min(PANEL, rows.height - first)
        if height < PANEL:
            copy(last_rows, source, height * stride)
            source = last_rows
        # With gaps, each known value brings its own part of w.w, in place of the whole.
        has_gaps = _lay_out(source, width, stride, panel, ranking + _LENGTH)
        skipped, depth = (1, 2 * width) if has_gaps else (0, 1 + width)
        for at in range(ranking + _TOP, ranking + _TOP_CELL, LANES):
            store(at, splat(-math.inf))
        clear(ranking + _TOP_CELL, 2 * PANEL)
        for cell in range(0, cells.height, _CELLS_A_STRIP):
            count = min(_CELLS_A_STRIP, cells.height - cell)
            matmul(
                Matrix(scores, PANEL),
                Matrix(terms + cell * line + skipped, line), 1,
                Matrix(panel + skipped * PANEL, PANEL),
                count, PANEL, depth, False, 0, Prefetch(0, 0, 0, 0),
            )  # fmt: skip
            _rank(scores, cell, count, ranking)
        for row in range(height):
            at = ranking + row
            top = read(at + _TOP)
            if top - read(at + _NEXT) > _ROUNDING * (read(at + _LENGTH) + abs(top)):
                found = int(read(at + _TOP_CELL)), int(read(at + _NEXT_CELL))
            else:
                found = nearest_two(source + row * stride, cells)
            best[first + row], second[first + row] = found


@kernel
def measure(
    rows: Rows,
    cells: Rows,
    best: NDArray[np.int32],
    distances: NDArray[np.float64],
    known: NDArray[np.int32],
) -> None:
    """Each row's distance from its cell, and the number of values that it has."""
    for row in range(rows.height):
        at, gaps = rows.at + row * rows.stride, splat(0.0)
        cell = cells.at + best[row] * cells.stride
        distances[row] = math.sqrt(squared_distance(at, cell, rows.stride))
        for lane in range(at, at + rows.stride, LANES):
            gaps += where(load(lane) == load(lane), 0.0, 1.0)
        known[row] = rows.width - int(lane_sum(gaps))
