"""Raw memory as kernels see it: a flat array of 32-bit words.

An address counts words, so `at + 1` is the next float32. Kernels take addresses, not arrays:
a call then costs a few registers, and no array's flags can ask for a second compile. Nothing
checks an address. Whoever hands one to a kernel has checked the shape, and keeps the array alive.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from bouton.compute.jit import emitted, inline, kernel, routine
from bouton.compute.processor import CACHE_LINE, IS_X86, LANES
from bouton.compute.vector import FLOATS, INT32, VectorType, call_llvm, lane_sum, splat
from bouton.core.arrays import Floats32

QUAD = 4
_QUAD = VectorType(types.float32, QUAD)


def aligned_zeros(size: int) -> Floats32:
    """Zeros that start on a cache line: a load that straddles two lines costs double."""
    padded = np.zeros(size + CACHE_LINE, np.float32)
    start = -address(padded) % CACHE_LINE
    return padded[start : start + size]


def address(array: NDArray[Any] | None) -> int:
    """Where a contiguous array starts; 0 stands for none."""
    return 0 if array is None else array.ctypes.data // 4


def as_contiguous(values: Any, dtype: type[np.generic] = np.float32) -> NDArray[Any]:
    """A contiguous, aligned array, whose address a kernel can take. It copies only if need be."""
    array = np.ascontiguousarray(values, dtype)
    return array if array.flags.aligned else array.copy()


@inline
def round_up(count: int, multiple: int) -> int:
    return (count + multiple - 1) // multiple * multiple


def row_stride(width: int) -> int:
    """An odd number of cache lines, so that a column's words do not compete for one cache set."""
    return (round_up(width, CACHE_LINE) // CACHE_LINE | 1) * CACHE_LINE


def pointer(builder: Any, at: Any, kind: Any) -> Any:
    return builder.inttoptr(builder.shl(at, at.type(2)), kind.as_pointer())


@emitted(FLOATS, types.intp)
def load(builder: Any, at: Any) -> Any:
    return builder.load(pointer(builder, at, FLOATS.llvm), align=4)


@emitted(_QUAD, types.intp)
def load_quad(builder: Any, at: Any) -> Any:
    """A vector of four words, on any processor."""
    return builder.load(pointer(builder, at, _QUAD.llvm), align=4)


@emitted(types.void, types.intp, None)
def store(builder: Any, at: Any, vector: Any) -> None:
    builder.store(vector, pointer(builder, at, vector.type), align=4)


@emitted(types.float32, types.intp)
def read(builder: Any, at: Any) -> Any:
    return builder.load(pointer(builder, at, ir.FloatType()))


@emitted(types.int32, types.intp)
def read_integer(builder: Any, at: Any) -> Any:
    return builder.load(pointer(builder, at, INT32))


@emitted(types.void, types.intp, types.float32)
def write(builder: Any, at: Any, number: Any) -> None:
    builder.store(number, pointer(builder, at, ir.FloatType()))


def emit_prefetch(builder: Any, at: Any) -> None:
    line = pointer(builder, at, ir.IntType(8))
    for_reading, into_level_2, as_data = INT32(0), INT32(2), INT32(1)
    call_llvm(builder, "prefetch.p0", ir.VoidType(), line, for_reading, into_level_2, as_data)


prefetch_line = emitted(types.void, types.intp)(emit_prefetch)


@inline
def prefetch(at: int, count: int) -> None:
    """Prefetch `count` words. Any address is harmless."""
    for word in range(at, at + count, CACHE_LINE):
        prefetch_line(word)


@inline
def copy(target: int, source: int, count: int) -> None:
    """Copy exactly `count` words."""
    if count < LANES:
        for word in range(count):
            write(target + word, read(source + word))
        return
    for word in range(0, count - LANES, LANES):
        store(target + word, load(source + word))
    store(target + count - LANES, load(source + count - LANES))


@routine
def is_finite(at: int, count: int) -> bool:
    """Only an infinity or a NaN, times zero, is not zero."""
    whole, products, rest = count - count % LANES, splat(0.0), 0.0
    for word in range(at, at + whole, LANES):
        products += load(word) * 0.0
    for word in range(at + whole, at + count):
        rest += read(word) * 0.0
    return bool(lane_sum(products) + rest == 0.0)


@kernel
def all_finite(at: int, count: int) -> bool:
    return is_finite(at, count)


@inline
def clear(at: int, count: int) -> None:
    """Zero `count` words, rounded up to whole vectors."""
    for word in range(at, at + count, LANES):
        store(word, splat(0.0))


@emitted(types.int32)
def flush_denormals(builder: Any) -> Any:
    """Flush denormals to zero, as x86 is very slow on them. Returns the previous mode."""
    if not IS_X86:
        return INT32(0)
    slot = cgutils.alloca_once(builder, INT32)
    call_llvm(builder, "x86.sse.stmxcsr", ir.VoidType(), builder.bitcast(slot, cgutils.voidptr_t))
    before = builder.load(slot)
    _set_mode(builder, builder.or_(before, INT32(0x8040)))
    return before


@emitted(types.void, types.int32)
def restore_denormals(builder: Any, mode: Any) -> None:
    if IS_X86:
        _set_mode(builder, mode)


def _set_mode(builder: Any, mode: Any) -> None:
    slot = builder.bitcast(cgutils.alloca_once_value(builder, mode), cgutils.voidptr_t)
    call_llvm(builder, "x86.sse.ldmxcsr", ir.VoidType(), slot)
