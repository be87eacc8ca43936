"""The engine's arithmetic again, compiled for narrower vectors and with bounds checks."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from bouton.compute.processor import FEATURES, IS_X86

SSE = "+64bit,+cmov,+cx8,+fxsr,+mmx,+sse,+sse2"


@pytest.mark.skipif(not IS_X86 or "+avx2" not in FEATURES, reason="needs an x86 that runs AVX2")
@pytest.mark.parametrize(
    ("name", "features", "lanes"),
    [("haswell", f"{SSE},+avx,+avx2,+fma,+vaes", 8), ("x86-64", SSE, 4)],
)
def test_the_arithmetic_holds_on_an_older_processor(name, features, lanes):
    tests = (Path(__file__).parents[1] / "network").glob("test_*arithmetic.py")
    program = (
        "import sys, pytest; from bouton.compute.processor import LANES; "
        f"assert LANES == {lanes}; sys.exit(pytest.main(sys.argv[1:]))"
    )
    older = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features, "NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run(
        [sys.executable, "-c", program, "-qx", "-pno:cacheprovider", *tests],
        env=os.environ | older,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
