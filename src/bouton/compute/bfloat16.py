"""bfloat16: the upper half of a float32. A cell holds two, and one instruction multiplies both.

The two in a cell must be neighbours along a product's shared dimension. So a matrix is either
paired, with two neighbours of a row in each cell, or stacked, with two neighbours of a column.
"""

from typing import Any

from llvmlite import ir
from numba import types

from bouton.compute.jit import emitted, inline, routine
from bouton.compute.memory import load, pointer, store
from bouton.compute.processor import HAS_BF16, LANES
from bouton.compute.vector import FLOATS, INTEGERS, Vec, bits_of, call_llvm, from_bits, splat

# A cell that holds 1 twice.
TWO_ONES = 0x3F803F80


class _Half(ir.Type):  # type: ignore[misc]
    def _to_string(self) -> str:
        return "bfloat"


_HALVES = ir.VectorType(_Half(), 2 * LANES)
_WORDS = ir.VectorType(ir.IntType(16), LANES)


def emit_dot(builder: Any, left: Any, right: Any, total: Any) -> Any:
    """Add the products of both halves of each cell to its float32 total."""
    halves = (builder.bitcast(vector, _HALVES) for vector in (left, right))
    return call_llvm(builder, "x86.avx512bf16.dpbf16ps.512", FLOATS.llvm, total, *halves)


@emitted(FLOATS, FLOATS, FLOATS)
def pair(builder: Any, first: Any, second: Any) -> Any:
    """Two vectors' values in one, in their order."""
    if not HAS_BF16:  # Then no layer asks for halves, but the code must still compile.
        return first
    halves = call_llvm(builder, "x86.avx512bf16.cvtne2ps2bf16.512", _HALVES, second, first)
    return builder.bitcast(halves, FLOATS.llvm)


def _words_at(builder: Any, row: Any, column: Any) -> Any:
    first = builder.gep(pointer(builder, row, _WORDS.element), [column])
    return builder.bitcast(first, _WORDS.as_pointer())


@emitted(types.void, types.intp, types.intp, FLOATS)
def store_paired(builder: Any, row: Any, column: Any, vector: Any) -> None:
    """Write values from this column on, in a row of a paired matrix."""
    if HAS_BF16:
        kind = ir.VectorType(_Half(), LANES)
        halves = call_llvm(builder, "x86.avx512bf16.cvtneps2bf16.512", kind, vector)
        builder.store(builder.bitcast(halves, _WORDS), _words_at(builder, row, column), align=2)


@emitted(INTEGERS, types.intp, types.intp)
def _load_paired(builder: Any, row: Any, column: Any) -> Any:
    return builder.zext(builder.load(_words_at(builder, row, column), align=2), INTEGERS.llvm)


@emitted(FLOATS, FLOATS)
def _interleave(builder: Any, cells: Any) -> Any:
    words = builder.bitcast(cells, ir.VectorType(ir.IntType(16), 2 * LANES))
    order = [lane + LANES * side for lane in range(LANES) for side in (0, 1)]
    mixed = builder.shuffle_vector(words, words, ir.VectorType(ir.IntType(32), 2 * LANES)(order))
    return builder.bitcast(mixed, FLOATS.llvm)


@inline
def pair_rows(
    out: int, out_row: int, source: int, source_row: int, rows: int, columns: int
) -> None:
    """Halve a matrix's width. It is read up to a whole number of two vectors."""
    for row in range(rows):
        for column in range(0, columns, 2 * LANES):
            at = source + row * source_row + column
            store(out + row * out_row + (column >> 1), pair(load(at), load(at + LANES)))


@routine
def stack_rows(
    out: int, out_row: int, source: int, source_row: int, rows: int, columns: int
) -> None:
    """Halve a matrix's height. An odd last row is stacked on zeros."""
    for row in range(0, rows, 2):
        for column in range(0, columns, LANES):
            at = source + row * source_row + column
            lower = load(at + source_row) if row + 1 < rows else splat(0.0)
            store(out + (row >> 1) * out_row + column, _interleave(pair(load(at), lower)))


@routine
def restack(out: int, out_row: int, paired: int, paired_row: int, rows: int, columns: int) -> None:
    """Copy a paired matrix into a stacked one. An odd last row is stacked on zeros."""
    for row in range(0, rows, 2):
        upper = paired + row * paired_row
        for column in range(0, columns, LANES):
            cells = _load_paired(upper, column)
            if row + 1 < rows:
                cells |= _load_paired(upper + paired_row, column) << 16
            store(out + (row >> 1) * out_row + column, from_bits(cells))


@inline
def squeeze(signed: Vec, positive: Vec, dither: int) -> Vec:
    """Two values in each cell. The second has no sign, and so keeps a bit more.

    Both round up or down by `dither`, a 16-bit chance, so that small changes add up rightly.
    """
    upper, lower = bits_of(signed) + dither, bits_of(positive) + (dither >> 1)
    return from_bits(upper & -0x10000 | lower >> 15)


@inline
def unsqueeze(cells: Vec) -> tuple[Vec, Vec]:
    return from_bits(bits_of(cells) & -0x10000), from_bits((bits_of(cells) & 0xFFFF) << 15)
