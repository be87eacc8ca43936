"""What the processor at hand offers, as Numba will compile for it."""

import platform

from numba import config
from numba.core.codegen import get_host_cpu_features

# NUMBA_CPU_FEATURES compiles for an older processor than the one that runs the code.
FEATURES: str = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
IS_X86 = platform.machine().lower() in {"x86_64", "amd64"}


def _vector_registers() -> tuple[int, int]:
    features = FEATURES.split(",")
    if "+avx512f" in features:
        return 16, 32
    if "+avx" in features:
        return 8, 16
    return 4, (16 if IS_X86 else 32)


# float32 values in one vector register, and the number of such registers.
LANES, REGISTERS = _vector_registers()
# float32 values in one cache line.
LINE = 16
