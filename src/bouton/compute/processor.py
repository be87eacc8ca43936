"""The CPU features that Numba compiles for: vector width, registers and 16-bit products."""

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
CACHE_LINE = 16
HAS_BF16 = LANES == 16 and "+avx512bf16" in FEATURES
# AMD's bfloat16 products are twice as fast as its float32 ones. Intel's are not, and only AMD has
# SSE4a.
HAS_FAST_BF16 = HAS_BF16 and "+sse4a" in FEATURES
# All of AVX2 has int16 products, but Zen 2 and Haswell make only one a cycle, which gains nothing.
# VAES marks the cores from Zen 3 and Alder Lake on, and CLFLUSHOPT Intel's from Skylake on.
_IS_RECENT = "+vaes" in FEATURES or ("+clflushopt" in FEATURES and "+sse4a" not in FEATURES)
HAS_INT16 = LANES == 8 and "+avx2" in FEATURES and _IS_RECENT
