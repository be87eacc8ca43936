"""bfloat16: the upper half of a float32. A word holds two, and one instruction multiplies both.

The two in a word must be neighbours along a product's inner dimension. So the left operand is
row-major, and the right one is in VNNI layout, where a word holds two neighbours of a column.
"""

from typing import Any

from llvmlite import ir
from numba import types

from bouton.compute.jit import emitted, inline, routine
from bouton.compute.memory import load, pointer, store
from bouton.compute.processor import HAS_BF16, LANES
from bouton.compute.vector import FLOATS, INT32, INTEGERS, Vec, call_llvm, from_bits, splat

# A word that holds 1.0 twice.
BF16_ONES = 0x3F803F80


class _BFloat(ir.Type):  # type: ignore[misc]
    def _to_string(self) -> str:
        return "bfloat"


_BFLOATS = ir.VectorType(_BFloat(), 2 * LANES)
_SHORTS = ir.VectorType(ir.IntType(16), LANES)


def emit_bf16_dot(builder: Any, left: Any, right: Any, total: Any) -> Any:
    """Add both products in each word to its float32 total."""
    operands = (builder.bitcast(vector, _BFLOATS) for vector in (left, right))
    return call_llvm(builder, "x86.avx512bf16.dpbf16ps.512", FLOATS.llvm, total, *operands)


@emitted(FLOATS, FLOATS, FLOATS)
def _convert_two(builder: Any, first: Any, second: Any) -> Any:
    """Two float32 vectors as one of bfloat16, in their order."""
    if not HAS_BF16:  # Then no layer asks for bfloat16, but the code must still compile.
        return first
    both = call_llvm(builder, "x86.avx512bf16.cvtne2ps2bf16.512", _BFLOATS, second, first)
    return builder.bitcast(both, FLOATS.llvm)


def _shorts_at(builder: Any, row: Any, column: Any) -> Any:
    first = builder.gep(pointer(builder, row, _SHORTS.element), [column])
    return builder.bitcast(first, _SHORTS.as_pointer())


@emitted(types.void, types.intp, types.intp, FLOATS)
def store_bf16(builder: Any, row: Any, column: Any, vector: Any) -> None:
    """Write a float32 vector from this column on, in a row of bfloat16."""
    if HAS_BF16:
        kind = ir.VectorType(_BFloat(), LANES)
        values = call_llvm(builder, "x86.avx512bf16.cvtneps2bf16.512", kind, vector)
        builder.store(builder.bitcast(values, _SHORTS), _shorts_at(builder, row, column), align=2)


@emitted(INTEGERS, types.intp, types.intp)
def _load_bf16_bits(builder: Any, row: Any, column: Any) -> Any:
    return builder.zext(builder.load(_shorts_at(builder, row, column), align=2), INTEGERS.llvm)


@inline
def load_either(row: int, column: int, bf16: int) -> Vec:
    """A vector from a row of float32 or, if `bf16`, of bfloat16."""
    return from_bits(_load_bf16_bits(row, column) << 16) if bf16 else load(row + column)


@inline
def store_either(row: int, column: int, vector: Vec, bf16: int) -> None:
    if HAS_BF16 and bf16:
        store_bf16(row, column, vector)
    else:
        store(row + column, vector)


@emitted(FLOATS, FLOATS)
def _interleave(builder: Any, words: Any) -> Any:
    shorts = builder.bitcast(words, ir.VectorType(ir.IntType(16), 2 * LANES))
    order = [lane + LANES * side for lane in range(LANES) for side in (0, 1)]
    mixed = builder.shuffle_vector(shorts, shorts, ir.VectorType(INT32, 2 * LANES)(order))
    return builder.bitcast(mixed, FLOATS.llvm)


@inline
def to_bf16(out: int, out_stride: int, source: int, stride: int, rows: int, columns: int) -> None:
    """Convert a float32 matrix. Its rows are read up to a multiple of two vectors."""
    for row in range(rows):
        for column in range(0, columns, 2 * LANES):
            at = source + row * stride + column
            store(out + row * out_stride + (column >> 1), _convert_two(load(at), load(at + LANES)))


@routine
def to_vnni(out: int, source: int, rows: int, columns: int) -> None:
    """Convert a contiguous float32 matrix. An odd last row is paired with zeros."""
    for row in range(0, rows, 2):
        for column in range(0, columns, LANES):
            at = source + row * columns + column
            lower = load(at + columns) if row + 1 < rows else splat(0.0)
            store(out + (row >> 1) * columns + column, _interleave(_convert_two(load(at), lower)))


@routine
def repack_vnni(out: int, out_stride: int, bf16: int, stride: int, rows: int, columns: int) -> None:
    """Rearrange a row-major bfloat16 matrix. An odd last row is paired with zeros."""
    for row in range(0, rows, 2):
        upper = bf16 + row * stride
        for column in range(0, columns, LANES):
            words = _load_bf16_bits(upper, column)
            if row + 1 < rows:
                words |= _load_bf16_bits(upper + stride, column) << 16
            store(out + (row >> 1) * out_stride + column, from_bits(words))
