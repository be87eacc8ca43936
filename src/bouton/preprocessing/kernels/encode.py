"""Run an encoding's steps over rows of cells. `preprocessing/steps.py` says what each kind does."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bouton.compute.jit import inline, kernel
from bouton.core.arrays import Floats, Floats32

Indices = NDArray[np.uint64]
"""Unsigned, so that no test for a negative index stands in the way of vectors."""

KINDS = ("scale", "missing", "equals", "wave", "curve", "level", "code", "lookup")
SCALE, MISSING, EQUALS, WAVE, CURVE, LEVEL, CODE, LOOKUP = range(len(KINDS))
# A scaled value nears this size and never passes it.
SOFT_LIMIT = 3.0

STEP = np.dtype(
    [(name, np.int64) for name in ("kind", "column", "first_knot", "knots")]
    + [(name, np.float64) for name in ("value", "center", "spread", "period", "unit")]
)


@inline
def _bisect(knots: Floats, x: Floats, low: Indices) -> None:
    """The segment that each value is in, or nearest to. All rows take each halving together."""
    for row in range(len(x)):
        low[row] = 0
    span = len(knots) - 1
    while span > 1:
        half = np.uint64(span // 2)
        for row in range(len(x)):
            low[row] += half * np.uint64(knots[low[row] + half] <= x[row])
        span -= span // 2


@inline
def _scale(step: Any, knots: Floats, x: Floats) -> None:
    center, spread = step.center, step.spread
    least, most = (knots[0], knots[1]) if len(knots) else (-np.inf, np.inf)
    for row in range(len(x)):
        z = min(max((min(max(x[row], least), most) - center) / spread, -1e9), 1e9)
        x[row] = 0.0 if math.isnan(x[row]) else z / math.sqrt(1.0 + (z / SOFT_LIMIT) ** 2)


@inline
def _curve(center: float, knots: Floats, x: Floats, low: Indices) -> None:
    for row in range(len(x)):
        x[row] = center if math.isnan(x[row]) else x[row]
    _bisect(knots, x, low)
    for row in range(len(x)):
        left, right = knots[low[row]], knots[1:][low[row]]
        x[row] = np.int64(low[row]) + min(max((x[row] - left) / (right - left), 0.0), 1.0)


@inline
def _code(reach: float, knots: Floats, x: Floats, low: Indices) -> None:
    _bisect(knots, x, low)
    for row in range(len(x)):
        left = np.int64(low[row])
        nearest = left + (knots[left + 1] - x[row] < x[row] - knots[left])
        x[row] = nearest + 1 if abs(x[row] - knots[nearest]) <= reach else 0


@inline
def _apply(step: Any, knots: Floats, x: Floats, low: Indices) -> None:
    """In place. Each kind has a loop of its own, which LLVM vectorises."""
    kind, value, center, rows = step.kind, step.value, step.center, range(len(x))
    if step.period:
        for row in rows:
            x[row] = np.floor(x[row] % step.period / step.unit)
    if kind == SCALE:
        _scale(step, knots, x)
    elif kind == CURVE:
        _curve(center, knots, x, low)
    elif kind == CODE:
        _code(value, knots, x, low)
    elif kind == MISSING:
        for row in rows:
            x[row] = math.isnan(x[row]) - center
    elif kind == EQUALS:
        for row in rows:
            x[row] = 0.0 if math.isnan(x[row]) else (x[row] == value) - center
    elif kind == WAVE:
        for row in rows:
            angle = 2 * math.pi * (x[row] - center) / step.spread
            x[row] = 0.0 if math.isnan(x[row]) else math.cos(angle)
    elif kind == LOOKUP:
        for row in rows:
            index = min(max(x[row], 0.0), len(knots) - 1.0)
            x[row] = 0.0 if math.isnan(x[row]) else knots[int(index)]
    else:
        for row in rows:
            x[row] = 0.0 if math.isnan(x[row]) else x[row] + 1.0


@kernel
def encode(
    steps: Any, knots: Floats, cells: Floats, inputs: Floats32, scratch: Floats, low: Indices
) -> None:
    """cells[column, row] in, inputs[row, step] out.

    The rows go a block at a time through `scratch` and `low`, which are as long as a block.
    """
    size = len(scratch)
    for first in range(0, len(inputs), size):
        block = inputs[first : first + size]
        x = scratch[: len(block)]
        for number in range(len(steps)):
            step = steps[number]
            column = cells[step.column, first:]
            for row in range(len(x)):
                x[row] = column[row]
            _apply(step, knots[step.first_knot : step.first_knot + step.knots], x, low)
            for row in range(len(x)):
                block[row, number] = x[row]
