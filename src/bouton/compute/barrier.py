"""Threads that run one kernel together, and wait for each other between its stages.

They share a few integers, each in a cache line of its own.
"""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from bouton.compute.jit import emitted, routine
from bouton.compute.memory import pointer
from bouton.compute.processor import IS_X86, LINE
from bouton.compute.vector import call_llvm

# How many threads have arrived, summed over all meetings, and a flag that ends all waiting.
ARRIVALS, CALLED_OFF, MEETING_CELLS = range(0, 6 * LINE, 2 * LINE)
# Some tens of microseconds. A thread that takes longer than that may be waiting for this core.
_SPINS = 2000
_INT = ir.IntType(32)


@emitted(types.int32, types.intp)
def shared_integer(builder: Any, at: Any) -> Any:
    return builder.load_atomic(pointer(builder, at, _INT), "acquire", 4)


@emitted(types.int32, types.intp)
def count_up(builder: Any, at: Any) -> Any:
    return builder.atomic_rmw("add", pointer(builder, at, _INT), _INT(1), "acq_rel")


@emitted(types.void)
def _pause(builder: Any) -> None:
    if IS_X86:
        call_llvm(builder, "x86.sse2.pause", ir.VoidType())


@emitted(types.int32)
def _give_way(builder: Any) -> Any:
    name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_INT, []), name)
    return builder.call(function, [])


@routine
def meet(place: int, threads: int) -> None:
    """Return once all threads have come here, and so have finished what came before."""
    everyone = (count_up(place + ARRIVALS) // threads + 1) * threads
    spins = 0
    while shared_integer(place + ARRIVALS) < everyone and not shared_integer(place + CALLED_OFF):
        spins += 1
        if spins < _SPINS:
            _pause()
        else:
            _give_way()
