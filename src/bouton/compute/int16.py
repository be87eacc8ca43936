"""Products in int16, by dynamic vector-wise quantisation (as in Dettmers et al., 2022).

AVX2 multiplies twice as many int16 values as float32 ones. Each row of the left operand and each
column of the right one is scaled to a Euclidean norm of 32,767, and rounded. By the Cauchy-Schwarz
inequality no int32 sum can then overflow, however long. A word holds two values, as in bfloat16,
and the scale to undo stands just before the first word of its row or column.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types

from bouton.compute.jit import emitted, inline, routine
from bouton.compute.memory import load, pointer, store, write
from bouton.compute.processor import LANES
from bouton.compute.vector import (
    FLOATS,
    INT32,
    INTEGERS,
    ROUNDER,
    Vec,
    call_llvm,
    lane_sum,
    splat,
    sqrt,
)

_SHORT = ir.IntType(16)
_SHORTS = ir.VectorType(_SHORT, 2 * LANES)
_NORM = 2**15 - 1
# Added to a sum of squares, it outweighs those that underflow.
_TINY = 1e-32
_MAX_SCALE = 2.0**-6


def emit_int16_dot(builder: Any, left: Any, right: Any, total: Any) -> Any:
    """Add both products in each word to its int32 total."""
    operands = (builder.bitcast(vector, _SHORTS) for vector in (left, right))
    products = call_llvm(builder, "x86.avx2.pmadd.wd", INTEGERS.llvm, *operands)
    return builder.bitcast(builder.add(builder.bitcast(total, products.type), products), total.type)


def emit_dequantize(builder: Any, row_scale: Any, column_scales: Any, total: Any) -> Any:
    whole = builder.sitofp(builder.bitcast(total, INTEGERS.llvm), FLOATS.llvm)
    return builder.fmul(builder.fmul(whole, column_scales), row_scale)


@emitted(types.void, types.intp, FLOATS)
def _store_lower_halves(builder: Any, at: Any, vector: Any) -> None:
    halves = builder.trunc(builder.bitcast(vector, INTEGERS.llvm), ir.VectorType(_SHORT, LANES))
    builder.store(halves, pointer(builder, at, halves.type), align=4)


@emitted(FLOATS, FLOATS, FLOATS)
def _pair_lower_halves(builder: Any, first: Any, second: Any) -> Any:
    order = [2 * (lane + LANES * side) for lane in range(LANES) for side in (0, 1)]
    shorts = (builder.bitcast(vector, _SHORTS) for vector in (first, second))
    pairs = builder.shuffle_vector(*shorts, ir.VectorType(INT32, 2 * LANES)(order))
    return builder.bitcast(pairs, FLOATS.llvm)


@inline
def _sum_of_squares(at: int, step: int, count: int) -> Vec:
    """Of `count` vectors, lane by lane. Four at a time keep the chain of additions short."""
    total, end = splat(_TINY), at + count * step
    while at + 3 * step < end:
        a, b, c, d = load(at), load(at + step), load(at + 2 * step), load(at + 3 * step)
        total, at = total + (a * a + b * b + c * c + d * d), at + 4 * step
    while at < end:
        total, at = total + load(at) * load(at), at + step
    return total


@routine
def quantize_rows(
    out: int, out_stride: int, source: int, stride: int, rows: int, columns: int
) -> bool:
    """Into row-major int16. Rows are read up to a whole vector.

    Returns whether all are short enough to keep two digits of a value near 1.
    """
    vectors, is_fine = (columns + LANES - 1) // LANES, True
    for row in range(rows):
        at, to = source + row * stride, out + row * out_stride
        scale = math.sqrt(lane_sum(_sum_of_squares(at, LANES, vectors))) * (1 / _NORM)
        write(to - 1, scale)
        is_fine &= scale <= _MAX_SCALE
        inverse = splat(1.0 / scale)
        for word in range(0, vectors * LANES // 2, LANES // 2):
            _store_lower_halves(to + word, load(at + 2 * word) * inverse + ROUNDER)
    return is_fine


@routine
def quantize_columns(
    out: int, out_stride: int, source: int, stride: int, rows: int, columns: int
) -> None:
    """Into VNNI layout. An odd last row is paired with zeros."""
    for column in range(0, columns, LANES):
        at, to = source + column, out + column
        scale = sqrt(_sum_of_squares(at, stride, rows)) * (1 / _NORM)
        store(to - out_stride, scale)
        inverse = 1.0 / scale
        for _ in range(rows >> 1):
            upper, lower = load(at) * inverse + ROUNDER, load(at + stride) * inverse + ROUNDER
            store(to, _pair_lower_halves(upper, lower))
            at, to = at + 2 * stride, to + out_stride
        if rows & 1:
            store(to, _pair_lower_halves(load(at) * inverse + ROUNDER, splat(0.0)))
