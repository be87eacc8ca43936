"""The matrix product, one register tile at a time.

A tile keeps a block of the result in registers while it runs down the shared dimension. Each
result is summed in the same order, whichever tile it falls in, so a row gets the same bits alone
as in a batch.
"""

from itertools import product
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from bouton.compute.bfloat16 import emit_dot
from bouton.compute.jit import emitted, routine
from bouton.compute.memory import emit_prefetch, pointer
from bouton.compute.processor import HAS_BF16, LANES, LINE, REGISTERS
from bouton.compute.vector import FLOATS, broadcast, call_llvm

# The widest tile, in vectors and in columns. Its sums fill three quarters of the registers.
_VECTORS = REGISTERS // 8
PANEL = _VECTORS * LANES
_WIDE_HEIGHT, _NARROW_HEIGHT = 6, 8
# Every tile height divides this.
STRIP = 24


def _heights(vectors: int) -> tuple[int, ...]:
    """The tallest tile of this width, then those for the rows left over."""
    return _NARROW_HEIGHT if vectors * 9 < REGISTERS else _WIDE_HEIGHT, 4, 2, 1


def _step(builder: Any, start: Any, count: Any, stride: Any) -> Any:
    count = start.type(count) if isinstance(count, int) else count
    return builder.add(start, builder.mul(count, stride))


def _emit_multiply_add(builder: Any, *terms: Any) -> Any:
    return call_llvm(builder, f"fmuladd.v{LANES}f32", FLOATS.llvm, *terms)


def _emit_tile(builder: Any, halves: bool, height: int, vectors: int, *operands: Any) -> None:
    out, out_row, left, left_row, left_step, right, right_row, depth, adds, ahead, pace = operands
    kind = FLOATS.llvm

    def vector_at(start: Any, row: Any, stride: Any, vector: int) -> Any:
        first = pointer(builder, _step(builder, start, row, stride), kind)
        return builder.gep(first, [start.type(vector)])

    cells = [(row, vector) for row in range(height) for vector in range(vectors)]
    sums = {cell: cgutils.alloca_once_value(builder, kind(None)) for cell in cells}
    with builder.if_then(adds):
        for (row, vector), total in sums.items():
            builder.store(builder.load(vector_at(out, row, out_row, vector), align=4), total)
    left_rows = [
        pointer(builder, _step(builder, left, row, left_row), kind.element) for row in range(height)
    ]
    with cgutils.for_range(builder, depth) as loop:
        columns = [
            builder.load(vector_at(right, loop.index, right_row, vector), align=4)
            for vector in range(vectors)
        ]
        along = builder.mul(loop.index, left_step)
        coming = _step(builder, ahead, loop.index, builder.add(pace, pace))
        for at in coming, builder.add(coming, pace):
            emit_prefetch(builder, at)
        for row in range(height):
            factor = broadcast(builder, builder.load(builder.gep(left_rows[row], [along])))
            for vector, column in enumerate(columns):
                total = sums[row, vector]
                terms = factor, column, builder.load(total)
                builder.store((emit_dot if halves else _emit_multiply_add)(builder, *terms), total)
    for (row, vector), total in sums.items():
        builder.store(builder.load(total), vector_at(out, row, out_row, vector), align=4)


@emitted(types.void, *[types.intp] * 10, types.boolean, *[types.intp] * 3)
def _tiles(
    builder: Any,
    out: Any,
    out_row: Any,
    left: Any,
    left_row: Any,
    left_step: Any,
    right: Any,
    right_row: Any,
    rows: Any,
    columns: Any,
    depth: Any,
    adds: Any,
    in_halves: Any,
    ahead: Any,
    pace: Any,
) -> None:
    whole = rows.type
    shape = builder.add(columns, in_halves)
    for halves, vectors in product(range(1 + HAS_BF16), range(1, _VECTORS + 1)):
        with builder.if_then(builder.icmp_signed("==", shape, whole(vectors * LANES + halves))):
            first = whole(0)
            for height in _heights(vectors):
                count = builder.udiv(builder.sub(rows, first), whole(height))
                with cgutils.for_range(builder, count) as loop:
                    row = _step(builder, first, height, loop.index)
                    block = _step(builder, out, row, out_row), out_row
                    strip = _step(builder, left, row, left_row), left_row, left_step
                    panel = right, right_row
                    _emit_tile(
                        builder,
                        bool(halves),
                        height,
                        vectors,
                        *block,
                        *strip,
                        *panel,
                        depth,
                        adds,
                        ahead,
                        pace,
                    )
                first = _step(builder, first, height, count)


class Matrix(NamedTuple):
    at: int
    stride: int
    """From one row to the next."""


class Prefetch(NamedTuple):
    """Memory that is wanted after a product: some stretches of cells, a stride apart."""

    at: int
    cells: int
    stretches: int
    stride: int


@routine
def matmul(
    out: Matrix,
    left: Matrix,
    left_step: int,
    right: Matrix,
    rows: int,
    columns: int,
    depth: int,
    adds: bool,
    halves: int,
    ahead: Prefetch,
) -> None:
    """out[i, j] = the sum over k of left[i, k] * right[k, j]; with `adds`, on top of out.

    The step along a row of `left` is free, so its transpose costs nothing. `columns` is a whole
    number of vectors, and at most a PANEL. With `halves` 1, each cell of the operands holds two
    bfloat16 values. What lies `ahead` is fetched a little at a time, while the tiles calculate.
    """
    height, share, pace = rows, 0, 0
    if ahead.cells and ahead.stretches:
        height = _WIDE_HEIGHT if columns == PANEL else _NARROW_HEIGHT
        share = ahead.cells // max(rows // height // ahead.stretches, 1)
        pace = min(share // (2 * depth) + 1, LINE)
    stretch, fetched = 0, 0
    for row in range(0, rows, max(height, 1)):
        _tiles(
            out.at + row * out.stride, out.stride,
            left.at + row * left.stride, left.stride, left_step,
            right.at, right.stride,
            min(height, rows - row), columns, depth, adds, halves,
            ahead.at + stretch * ahead.stride + fetched, pace,
        )  # fmt: skip
        stretch += 1
        if stretch == ahead.stretches:
            stretch, fetched = 0, fetched + share
            pace *= fetched < ahead.cells


@emitted(types.void, *[types.intp] * 4)
def transpose_square(builder: Any, out: Any, out_row: Any, source: Any, source_row: Any) -> None:
    """Turn a block of LANES by LANES cells over its diagonal."""

    def row_at(start: Any, row: int, stride: Any) -> Any:
        return pointer(builder, _step(builder, start, row, stride), FLOATS.llvm)

    rows = [builder.load(row_at(source, row, source_row), align=4) for row in range(LANES)]
    indices = ir.VectorType(ir.IntType(32), LANES)
    # Swap the off-diagonal quarters of the block, then those of its quarters, and so on.
    for span in (1 << power for power in range(LANES.bit_length() - 1)):
        upper = indices([LANES + lane - span if lane & span else lane for lane in range(LANES)])
        lower = indices([LANES + lane if lane & span else lane + span for lane in range(LANES)])
        for row in range(LANES):
            if not row & span:
                pair = rows[row], rows[row + span]
                rows[row] = builder.shuffle_vector(*pair, upper)
                rows[row + span] = builder.shuffle_vector(*pair, lower)
    for row, vector in enumerate(rows):
        builder.store(vector, row_at(out, row, out_row), align=4)
