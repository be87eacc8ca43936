"""Find the two best-matching units of each row, ignoring its missing values (NaN).

The nearest codebook vector w to a row x has the highest score x.w - w.w / 2, so a matrix product
does the work. Each SIMD lane holds another row, and ranking needs no step across lanes. Scores
exist for one panel of rows and one strip of units at a time, and never leave the L1 cache.
"""

import math

import numpy as np
from numpy.typing import NDArray

from bouton.compute.gemm import PANEL, STRIP, Matrix, Prefetch, matmul, transpose_square
from bouton.compute.jit import inline, kernel, routine
from bouton.compute.memory import clear, copy, load, read, store, write
from bouton.compute.processor import LANES
from bouton.compute.records import Record
from bouton.compute.vector import lane_sum, splat, where

_UNITS_PER_STRIP = 2 * STRIP
# Scores that differ by less than this share of their terms may owe their order to rounding.
_ROUNDING = 2.0**-20
# Offsets in a panel's ranking: each row's two best scores, their units, and its squared norm.
_TOP, _NEXT, _TOP_UNIT, _NEXT_UNIT, _NORM, _RANKING = range(0, 6 * PANEL, PANEL)


class VectorsView(Record):
    """The address and shape of padded float32 rows."""

    at: int
    height: int
    width: int
    stride: int


def scratch_size(stride: int) -> int:
    return _RANKING + (_UNITS_PER_STRIP + 1 + 3 * stride) * PANEL


@inline
def squared_distance(row: int, unit: int, stride: int) -> float:
    total = splat(0.0)
    for lane in range(0, stride, LANES):
        step = load(row + lane) - load(unit + lane)
        total += where(step == step, step * step, 0.0)
    return float(lane_sum(total))


@routine
def exact_bmus(row: int, codebook: VectorsView) -> tuple[int, int]:
    """By subtraction: slower than the product, but it loses no digits. The first wins a tie."""
    best, second, least, next_least = 0, 0, math.inf, math.inf
    for unit in range(codebook.height):
        distance = squared_distance(row, codebook.at + unit * codebook.stride, codebook.stride)
        if distance < least:
            best, second, least, next_least = unit, best, distance, least
        elif distance < next_least:
            second, next_least = unit, distance
    return best, second


@kernel
def write_terms(codebook: VectorsView, terms: int) -> None:
    """For each unit, what a row is multiplied by: -w.w / 2, then w, then each -w[j]^2 / 2."""
    for unit in range(codebook.height):
        line, total = terms + unit * (1 + 2 * codebook.width), 0.0
        for column in range(codebook.width):
            weight = read(codebook.at + unit * codebook.stride + column)
            write(line + 1 + column, weight)
            write(line + 1 + codebook.width + column, -0.5 * weight * weight)
            total -= 0.5 * weight * weight
        write(line, total)


@routine
def _pack_panel(source: int, width: int, stride: int, panel: int, norms: int) -> bool:
    """Transpose a panel of rows, to face the terms: 1, then x, then 1 where x is observed.

    Returns whether any value is missing.
    """
    values, missing = panel + PANEL, splat(0.0)
    for lane in range(0, PANEL, LANES):
        for column in range(0, stride, LANES):
            square = source + lane * stride + column
            transpose_square(values + column * PANEL + lane, PANEL, square, stride)
        norm = splat(0.0)
        for at in range(values + lane, values + width * PANEL, PANEL):
            value = load(at)
            observed = where(value == value, 1.0, 0.0)
            value = where(value == value, value, 0.0)
            store(at, value)
            store(at + width * PANEL, observed)
            norm += value * value
            missing += 1.0 - observed
        store(panel + lane, splat(1.0))
        store(norms + lane, norm)
    return bool(lane_sum(missing) > 0)


@routine
def _update_top_two(scores: int, first: int, count: int, ranking: int) -> None:
    """Let a strip of units compete with the best two so far."""
    for lane in range(0, PANEL, LANES):
        at, unit = ranking + lane, splat(first)
        top, top_unit = load(at + _TOP), load(at + _TOP_UNIT)
        next_, next_unit = load(at + _NEXT), load(at + _NEXT_UNIT)
        for number in range(count):
            score = load(scores + number * PANEL + lane)
            next_unit = where(score > top, top_unit, where(score > next_, unit, next_unit))
            top_unit = where(score > top, unit, top_unit)
            next_ = max(next_, min(score, top))
            top = max(score, top)
            unit += 1.0
        store(at + _TOP, top)
        store(at + _TOP_UNIT, top_unit)
        store(at + _NEXT, next_)
        store(at + _NEXT_UNIT, next_unit)


@kernel
def find_bmus(
    rows: VectorsView,
    codebook: VectorsView,
    terms: int,
    scratch: int,
    best: NDArray[np.int32],
    second: NDArray[np.int32],
) -> None:
    width, stride, line = rows.width, rows.stride, 1 + 2 * rows.width
    ranking, scores = scratch, scratch + _RANKING
    panel = scores + _UNITS_PER_STRIP * PANEL
    last_rows = panel + (1 + 2 * stride) * PANEL
    for first in range(0, rows.height, PANEL):
        source, height = rows.at + first * stride, min(PANEL, rows.height - first)
        if height < PANEL:
            copy(last_rows, source, height * stride)
            source = last_rows
        # For partial distances, each observed value brings its own part of w.w.
        has_missing = _pack_panel(source, width, stride, panel, ranking + _NORM)
        skipped, depth = (1, 2 * width) if has_missing else (0, 1 + width)
        for at in range(ranking + _TOP, ranking + _TOP_UNIT, LANES):
            store(at, splat(-math.inf))
        clear(ranking + _TOP_UNIT, 2 * PANEL)
        for unit in range(0, codebook.height, _UNITS_PER_STRIP):
            count = min(_UNITS_PER_STRIP, codebook.height - unit)
            matmul(
                Matrix(scores, PANEL),
                Matrix(terms + unit * line + skipped, line), 1,
                Matrix(panel + skipped * PANEL, PANEL),
                count, PANEL, depth, False, 0, Prefetch(0, 0, 0, 0),
            )  # fmt: skip
            _update_top_two(scores, unit, count, ranking)
        for row in range(height):
            at = ranking + row
            top = read(at + _TOP)
            if top - read(at + _NEXT) > _ROUNDING * (read(at + _NORM) + abs(top)):
                found = int(read(at + _TOP_UNIT)), int(read(at + _NEXT_UNIT))
            else:
                found = exact_bmus(source + row * stride, codebook)
            best[first + row], second[first + row] = found


@kernel
def bmu_distances(
    rows: VectorsView,
    codebook: VectorsView,
    best: NDArray[np.int32],
    distances: NDArray[np.float64],
    observed: NDArray[np.int32],
) -> None:
    """Each row's distance from its BMU, and the number of values that it has."""
    for row in range(rows.height):
        at, missing = rows.at + row * rows.stride, splat(0.0)
        unit = codebook.at + best[row] * codebook.stride
        distances[row] = math.sqrt(squared_distance(at, unit, rows.stride))
        for lane in range(at, at + rows.stride, LANES):
            missing += where(load(lane) == load(lane), 0.0, 1.0)
        observed[row] = rows.width - int(lane_sum(missing))
