"""Run an encoding's steps over rows of cells. `preprocessing/steps.py` says what each kind does."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bouton.compute.jit import inline, kernel

KINDS = ("scale", "missing", "equals", "wave", "curve", "level", "code", "lookup")
SCALE, MISSING, EQUALS, WAVE, CURVE, LEVEL, CODE, LOOKUP = range(len(KINDS))
# A scaled value nears this size and never passes it.
SOFT_LIMIT = 3.0

STEP = np.dtype(
    [(name, np.int64) for name in ("kind", "column", "first_knot", "knots")]
    + [(name, np.float64) for name in ("value", "center", "spread", "period", "unit")]
)


@inline
def _position(x: float, knots: NDArray[np.float64], first: int, count: int) -> float:
    low = first
    # Counting is thrice as fast as halving, whose branches go either way at random.
    for knot in range(np.uint64(first + 1), np.uint64(first + count - 1)):
        low += knots[knot] <= x
    share = (x - knots[low]) / (knots[low + 1] - knots[low])
    return float(low - first + min(max(share, 0.0), 1.0))


@inline
def _nearest(x: float, knots: NDArray[np.float64], first: int, count: int) -> int:
    low, span = first, count - 1
    while span > 1:
        half = span // 2
        low += half * (knots[low + half] <= x)
        span -= half
    return low + int(knots[low + 1] - x < x - knots[low])


@inline
def _apply(step: Any, knots: NDArray[np.float64], x: float) -> float:
    if step.period:
        x = np.floor(x % step.period / step.unit)
    if step.kind == MISSING:
        return float((1.0 if math.isnan(x) else 0.0) - step.center)
    if step.kind == CURVE:
        return _position(step.center if math.isnan(x) else x, knots, step.first_knot, step.knots)
    if math.isnan(x):
        return 0.0
    if step.kind == SCALE:
        if step.knots:
            x = min(max(x, knots[step.first_knot]), knots[step.first_knot + 1])
        z = min(max((x - step.center) / step.spread, -1e9), 1e9)
        return float(z / math.sqrt(1.0 + (z / SOFT_LIMIT) ** 2))
    if step.kind == EQUALS:
        return float((1.0 if x == step.value else 0.0) - step.center)
    if step.kind == WAVE:
        return math.cos(2 * math.pi * (x - step.center) / step.spread)
    if step.kind == CODE:
        knot = _nearest(x, knots, step.first_knot, step.knots)
        return float(knot - step.first_knot + 1) if abs(x - knots[knot]) <= step.value else 0.0
    if step.kind == LOOKUP:
        return float(knots[step.first_knot + int(min(max(x, 0.0), step.knots - 1.0))])
    return x + 1.0


@kernel
def encode(
    steps: Any, knots: NDArray[np.float64], cells: NDArray[np.float64], inputs: NDArray[np.float32]
) -> None:
    """cells[column, row] in, inputs[row, step] out."""
    rows = len(inputs)
    for first in range(0, rows, 64):
        for number in range(len(steps)):
            step = steps[number]
            for row in range(first, min(first + 64, rows)):
                inputs[row, number] = _apply(step, knots, cells[step.column, row])
