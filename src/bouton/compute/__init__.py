"""The JIT and its cache, SIMD vectors, GEMM, bfloat16, random numbers and threads."""
