"""A spin barrier, for threads that run one kernel together."""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from bouton.compute.jit import emitted, routine
from bouton.compute.memory import pointer
from bouton.compute.processor import CACHE_LINE, IS_X86
from bouton.compute.vector import INT32, call_llvm

# A barrier is a running count of arrivals and a flag that releases everyone, in separate lines.
_ARRIVALS, CANCELLED, BARRIER_SIZE = range(0, 6 * CACHE_LINE, 2 * CACHE_LINE)
# Some tens of microseconds. A thread that takes longer than that may be waiting for this core.
_MAX_SPINS = 2000


@emitted(types.int32, types.intp)
def atomic_load(builder: Any, at: Any) -> Any:
    return builder.load_atomic(pointer(builder, at, INT32), "acquire", 4)


@emitted(types.int32, types.intp)
def _atomic_increment(builder: Any, at: Any) -> Any:
    return builder.atomic_rmw("add", pointer(builder, at, INT32), INT32(1), "acq_rel")


@emitted(types.void)
def _pause(builder: Any) -> None:
    if IS_X86:
        call_llvm(builder, "x86.sse2.pause", ir.VoidType())


@emitted(types.int32)
def _yield_thread(builder: Any) -> Any:
    name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(INT32, []), name)
    return builder.call(function, [])


@routine
def barrier_wait(barrier: int, threads: int) -> None:
    """Return once all threads have arrived, or the barrier is cancelled."""
    everyone = (_atomic_increment(barrier + _ARRIVALS) // threads + 1) * threads
    spins = 0
    while atomic_load(barrier + _ARRIVALS) < everyone and not atomic_load(barrier + CANCELLED):
        spins += 1
        if spins < _MAX_SPINS:
            _pause()
        else:
            _yield_thread()
