"""GEMM: the matrix product by register tiles (the micro-kernel of Goto and van de Geijn, 2008).

A tile keeps a block of the result in registers while it runs down the inner dimension. Each
result is summed in the same order, whichever tile it falls in, so a row gets the same bits alone
as in a batch.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from bouton.compute.bfloat16 import emit_bf16_dot, to_bf16
from bouton.compute.int16 import emit_dequantize, emit_int16_dot
from bouton.compute.jit import emitted, inline, routine
from bouton.compute.memory import emit_prefetch, pointer
from bouton.compute.processor import CACHE_LINE, HAS_BF16, LANES, REGISTERS
from bouton.compute.vector import FLOATS, INT32, broadcast, call_llvm

# The widest tile, in vectors and in columns. Its accumulators fill three quarters of the registers.
_MAX_VECTORS = REGISTERS // 8
PANEL = _MAX_VECTORS * LANES
_WIDE_HEIGHT, _NARROW_HEIGHT = 6, 8
# Every tile height divides this.
STRIP = 24
# An indexed product is made in blocks of so many rows, and so many words of the right matrix.
_BLOCK_ROWS, _BLOCK_WORDS = 10 * STRIP, 6144
# Cache lines that a tile may prefetch in each step of its depth: one for every six cycles.
_PREFETCHES = _MAX_VECTORS // 2
_FLOAT = ir.FloatType()


class Matrix(NamedTuple):
    at: int
    stride: int
    """From one row to the next."""


class Quantized(NamedTuple):
    """A right operand in int16. The left one has each row's scale one step before its start."""

    at: int
    stride: int
    scales: int


class Indexed(NamedTuple):
    """Rows that no stride gives: each is at `at`, plus `scale` times its entry in a table."""

    at: int
    table: int
    scale: int


class Prefetch(NamedTuple):
    """Memory that is needed after a product: `ranges` of `size` words, a `stride` apart."""

    at: int
    size: int
    ranges: int
    stride: int


def _offset(builder: Any, start: Any, count: Any, stride: Any) -> Any:
    count = start.type(count) if isinstance(count, int) else count
    return builder.add(start, builder.mul(count, stride))


def _opaque(builder: Any, row: Any) -> Any:
    """Keep a pointer in a register of its own. LLVM would work it out again at each step of the
    depth, and cores with 16 vector registers have no issue slots to spare for that.
    """
    if REGISTERS > 16:
        return row
    return builder.asm(ir.FunctionType(row.type, [row.type]), "", "=r,0", [row], side_effect=False)


def _vector_at(builder: Any, matrix: Matrix, row: int) -> Any:
    return pointer(builder, _offset(builder, matrix.at, row, matrix.stride), FLOATS.llvm)


def _emit_fma(builder: Any, *terms: Any) -> Any:
    return call_llvm(builder, f"fmuladd.v{LANES}f32", FLOATS.llvm, *terms)


_FMAS = (_emit_fma, emit_bf16_dot)[: 1 + HAS_BF16]


def _emit_tile(
    builder: Any, fma: Any, vectors: int, depth: Any, accumulate: Any, *access: Any
) -> None:
    """`access` is pointers to the rows of out and of left, and a function that gives for each
    step of the depth the offset along a row of left, and the address of a row of right. In int16
    a last pair of those gives the scales.
    """
    kind, (out_rows, left_rows, step, *scales) = FLOATS.llvm, access
    results = {
        (row, vector): builder.gep(builder.bitcast(start, kind.as_pointer()), [INT32(vector)])
        for (row, start), vector in product(enumerate(out_rows), range(vectors))
    }
    totals = {place: cgutils.alloca_once_value(builder, kind(None)) for place in results}

    def combine(operation: Any, along: Any, right_row: Any) -> None:
        right = pointer(builder, right_row, kind)
        columns = [builder.load(builder.gep(right, [INT32(n)]), align=4) for n in range(vectors)]
        for row, start in enumerate(left_rows):
            factor = broadcast(builder, builder.load(builder.gep(start, [along])))
            for vector, column in enumerate(columns):
                total = totals[row, vector]
                builder.store(operation(builder, factor, column, builder.load(total)), total)

    def add_results(add: Any) -> None:
        with builder.if_then(builder.trunc(accumulate, ir.IntType(1))):
            for place, total in totals.items():
                builder.store(add(builder.load(results[place], align=4), total), total)

    if not scales:
        add_results(lambda result, _zero: result)
    with cgutils.for_range(builder, depth) as loop:
        combine(fma, *step(loop.index))
    if scales:
        combine(emit_dequantize, *scales)
        add_results(lambda result, total: builder.fadd(result, builder.load(total)))
    for place, total in totals.items():
        builder.store(builder.load(total), results[place], align=4)


def _each_tile(
    builder: Any, shape: Any, fmas: Sequence[Any]
) -> Iterator[tuple[Any, int, Any, int]]:
    """Code for every width and precision. Each runs its tallest tile, then those for the rest.

    Yields inside each loop: the multiply-add, the vectors, the first row and the height.
    """
    rows, columns, in_bf16 = cgutils.unpack_tuple(builder, shape)
    variant, intp = builder.add(columns, in_bf16), rows.type
    for (bf16, fma), vectors in product(enumerate(fmas), range(1, _MAX_VECTORS + 1)):
        with builder.if_then(builder.icmp_signed("==", variant, intp(vectors * LANES + bf16))):
            tallest = _NARROW_HEIGHT if vectors * 9 < REGISTERS else _WIDE_HEIGHT
            with cgutils.for_range(builder, builder.udiv(rows, intp(tallest))) as loop:
                yield fma, vectors, builder.mul(loop.index, intp(tallest)), tallest
            rest = builder.urem(rows, intp(tallest))
            for height in 4, 2, 1:
                with builder.if_then(cgutils.is_true(builder, builder.and_(rest, intp(height)))):
                    first = builder.sub(rows, builder.and_(rest, intp(2 * height - 1)))
                    yield fma, vectors, first, height


@emitted(types.void, *(size and types.UniTuple(types.intp, size) for size in (2, 2, None, 3, 5)))
def _tiles(builder: Any, out: Any, left: Any, right: Any, shape: Any, options: Any) -> None:
    out, left = (Matrix(*cgutils.unpack_tuple(builder, m)) for m in (out, left))
    right, right_stride, *scales = cgutils.unpack_tuple(builder, right)
    left_step, depth, accumulate, prefetch, prefetch_step = cgutils.unpack_tuple(builder, options)

    def strip(matrix: Matrix, first: Any, height: int) -> list[Any]:
        rows = [pointer(builder, _offset(builder, matrix.at, first, matrix.stride), _FLOAT)]
        while len(rows) < height:  # Products would be hoisted, and cost small tiles a tenth.
            rows.append(builder.gep(rows[-1], [matrix.stride]))
        return rows

    def step(index: Any) -> tuple[Any, Any]:
        first = builder.mul(index, index.type(_PREFETCHES))
        ahead = _offset(builder, prefetch, first, prefetch_step)
        for line in range(_PREFETCHES):
            emit_prefetch(builder, _offset(builder, ahead, line, prefetch_step))
        return builder.mul(index, left_step), _offset(builder, right, index, right_stride)

    fmas = [emit_int16_dot] if scales else _FMAS
    scales = scales and [builder.neg(left_step), *scales]
    for fma, vectors, *rows in _each_tile(builder, shape, fmas):
        strips = strip(out, *rows), [_opaque(builder, row) for row in strip(left, *rows)]
        _emit_tile(builder, fma, vectors, depth, accumulate, *strips, step, *scales)


@emitted(types.void, *[types.UniTuple(types.intp, 3)] * 3, types.UniTuple(types.intp, 4))
def _indexed_tiles(builder: Any, out: Any, left: Any, shape: Any, options: Any) -> None:
    # The inner loop has no register to spare: with one more value in it, LLVM spills accumulators.
    right, steps, depth, accumulate = cgutils.unpack_tuple(builder, options)

    def entry(table: Any, index: Any) -> Any:
        value = builder.load(builder.gep(pointer(builder, table, INT32), [index]))
        return builder.sext(value, index.type)

    def strip(matrix: Any, first: Any, height: int) -> list[Any]:
        at, table, scale = cgutils.unpack_tuple(builder, matrix)
        rows = (builder.add(first, first.type(row)) for row in range(height))
        starts = (_offset(builder, at, entry(table, row), scale) for row in rows)
        return [pointer(builder, start, _FLOAT) for start in starts]

    def step(columns: int, index: Any) -> tuple[Any, Any]:
        pair = _offset(builder, steps, 2, index)
        along, row = (entry(pair, index.type(side)) for side in (0, 1))
        return along, _offset(builder, right, columns, row)

    for fma, vectors, *rows in _each_tile(builder, shape, _FMAS):
        access = strip(out, *rows), strip(left, *rows), partial(step, vectors * LANES)
        _emit_tile(builder, fma, vectors, depth, accumulate, *access)


@routine
def _run_tiles(out: Any, left: Any, right: Any, shape: Any, options: Any) -> None:
    """A kernel's one copy of the tiles. With a loop around them, a call would set up all shapes."""
    _tiles(out, left, right, shape, options)


@inline
def matmul(
    out: Matrix,
    left: Matrix,
    left_step: int,
    right: Matrix | Quantized,
    rows: int,
    columns: int,
    depth: int,
    accumulate: bool,
    bf16: int,
    prefetch: Prefetch,
) -> None:
    """out = left @ right; with `accumulate`, out += left @ right.

    `left_step` is the stride along a row of `left`, so its transpose costs nothing. `columns` is a
    whole number of vectors, and at most a PANEL. With `bf16` 1, each word of the operands holds two
    bfloat16 values, and with a `Quantized` right, two int16 values. The `prefetch` is spread over
    the tiles, so that it overlaps their arithmetic.
    """
    height, per_tile, step = rows, 0, 0
    if prefetch.size and prefetch.ranges:
        height = _WIDE_HEIGHT if columns == PANEL else _NARROW_HEIGHT
        per_tile = prefetch.size // max(rows // height // prefetch.ranges, 1)
        step = min(per_tile // (_PREFETCHES * depth) + 1, CACHE_LINE)
    row, which, fetched = 0, 0, 0
    while row < rows:  # A range divides by its step, which a small product would feel.
        ahead = prefetch.at + which * prefetch.stride + fetched
        _run_tiles(
            (out.at + row * out.stride, out.stride),
            (left.at + row * left.stride, left.stride),
            right,
            (min(height, rows - row), columns, bf16),
            (left_step, depth, int(accumulate), ahead, step),
        )
        row, which = row + height, which + 1
        if which == prefetch.ranges:
            which, fetched = 0, fetched + per_tile
            step *= fetched < prefetch.size


@routine
def indexed_matmul(
    out: Indexed,
    left: Indexed,
    right: int,
    steps: int,
    rows: int,
    columns: int,
    depth: int,
    accumulate: bool,
    bf16: int,
) -> None:
    """As `matmul`, by tables of int32. `right` is a contiguous panel.

    `steps` has a pair for each step of the depth: a place along a row of left, and a row of right.
    """
    block = (depth - 1) // ((depth * columns - 1) // _BLOCK_WORDS + 1) + 1
    for row in range(0, rows, _BLOCK_ROWS):
        for start in range(0, depth, block):
            _indexed_tiles(
                (out.at, out.table + row, out.scale),
                (left.at, left.table + row, left.scale),
                (min(_BLOCK_ROWS, rows - row), columns, bf16),
                (right, steps + 2 * start, min(block, depth - start), int(accumulate or start > 0)),
            )


@emitted(types.void, *[types.intp] * 4)
def transpose_square(builder: Any, out: Any, out_stride: Any, source: Any, stride: Any) -> None:
    """Transpose a block of LANES by LANES words."""
    out, source = Matrix(out, out_stride), Matrix(source, stride)
    rows = [builder.load(_vector_at(builder, source, row), align=4) for row in range(LANES)]
    indices = ir.VectorType(INT32, LANES)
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
        builder.store(vector, _vector_at(builder, out, row), align=4)


@inline
def transpose_panel(out: int, panel: int, rows: int, columns: int, bf16: int, spare: int) -> None:
    """Transpose whole squares of a panel. In bfloat16 it needs a `spare` square of a PANEL."""
    stride = columns
    if HAS_BF16 and bf16:
        to_bf16(spare, PANEL // 2, panel, stride, rows, columns)
        panel, stride, columns = spare, PANEL // 2, columns >> 1
    for row in range(0, rows, LANES):
        for column in range(0, columns, LANES):
            transpose_square(out + column * rows + row, rows, panel + row * stride + column, stride)
