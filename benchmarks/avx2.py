"""Hold every library in this process to AVX2, on a processor that has more.

Most have a switch for that, but JAX's does not reach its matrix library. So Linux is also asked to
trap the CPUID instruction, and the trap answers without AVX-512, VNNI and AMX.
"""

import ctypes
import os
import signal
import sys
from functools import cache

from llvmlite import binding, ir

_FEATURES = "+64bit,+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+avx,+avx2,+fma"
# By these bouton knows the cores whose int16 products are fast.
_HOST = binding.get_host_cpu_features()
_MARKS = [f"+{name}" for name in ("vaes", "clflushopt", "sse4a") if _HOST.get(name)]
_SWITCHES = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": ",".join([_FEATURES, *_MARKS]),
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}
# The bits to clear in EAX, EBX, ECX and EDX, for the first two parts of CPUID's leaf 7.
_HIDDEN = (0, 0xDC230000, 0x00005842, 0x03C0010C), (0xFFFFFFFF, 0, 0, 0xFFFFFFFF)
# Where a signal's context keeps those four registers, and the instruction pointer, in 64-bit words.
_REGISTERS, _RIP = (18, 16, 19, 17), 21
_ARCH_PRCTL, _ARCH_SET_CPUID, _SA_SIGINFO, _CPUID_OPCODE = 158, 0x1012, 4, 0xA20F


def is_held():
    return _SWITCHES.items() <= os.environ.items()


def hold_to_avx2():
    """Call it before the libraries are imported. A new process inherits only the switches."""
    os.environ.update(_SWITCHES)
    libc = ctypes.CDLL(None)
    action = (ctypes.c_uint64 * 19)(_cpuid_handler().address, *[0] * 16, _SA_SIGINFO)
    libc.sigaction(signal.SIGSEGV, action, None)
    if libc.syscall(_ARCH_PRCTL, _ARCH_SET_CPUID, 0):
        print("This machine cannot trap CPUID, so JAX may use more than AVX2.", file=sys.stderr)


@cache
def _cpuid_handler():
    from numba import carray, cfunc, types

    from bouton.compute.jit import emitted

    binding.initialize_native_asmparser()
    syscall = types.ExternalFunction("syscall", types.intp(types.intp, types.intp, types.intp))
    set_handler = types.ExternalFunction("signal", types.intp(types.intc, types.intp))
    segfault = int(signal.SIGSEGV)

    @emitted(types.UniTuple(types.uint32, 4), types.uint32, types.uint32)
    def cpuid(builder, leaf, part):
        kind = ir.FunctionType(ir.LiteralStructType([leaf.type] * 4), [leaf.type] * 2)
        found = builder.asm(kind, "cpuid", "={ax},={bx},={cx},={dx},{ax},{cx}", [leaf, part], True)
        words = ir.ArrayType(leaf.type, 4)(None)
        for place in range(4):
            words = builder.insert_value(words, builder.extract_value(found, place), place)
        return words

    @emitted(types.uint16, types.intp)
    def opcode_at(builder, at):
        return builder.load(builder.inttoptr(at, ir.IntType(16).as_pointer()), align=1)

    @cfunc(types.void(types.intc, types.voidptr, types.CPointer(types.int64)))
    def handler(_number, _info, context):
        saved = carray(context, _RIP + 1)
        if opcode_at(saved[_RIP]) != _CPUID_OPCODE:
            set_handler(segfault, 0)  # A real fault, which now comes again and ends the process.
            return
        leaf, part = saved[_REGISTERS[0]] & 0xFFFFFFFF, saved[_REGISTERS[2]] & 0xFFFFFFFF
        syscall(_ARCH_PRCTL, _ARCH_SET_CPUID, 1)
        words = cpuid(leaf, part)
        syscall(_ARCH_PRCTL, _ARCH_SET_CPUID, 0)
        for place in range(4):
            hidden = _HIDDEN[part][place] if leaf == 7 and part < 2 else 0
            saved[_REGISTERS[place]] = words[place] & ~hidden
        saved[_RIP] += 2

    return handler
