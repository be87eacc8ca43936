"""What rests on Numba's private API either takes hold, or fails loudly."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from bouton.compute import compiler
from bouton.compute.jit import _FLAGS, emitted, inline, routine

_OPTIONS = _FLAGS | {"pipeline_class": compiler.Compiler}


def recurrence(values):
    total = 0.0
    for index in range(len(values)):
        total = total * 0.5 + values[index]
    return total


def is_unrolled(function, **options):
    compiled = numba.jit(**options)(function)
    assert compiled(np.ones(3)) == 1.75
    return "xtraiter" in compiled.inspect_llvm(compiled.signatures[0])  # LLVM's name for the rest.


def test_neither_a_kernel_nor_a_routine_is_unrolled():
    if not is_unrolled(recurrence):
        pytest.skip("LLVM does not unroll this loop for this processor")
    called = routine(recurrence)
    assert not is_unrolled(recurrence, **_OPTIONS)
    assert not is_unrolled(lambda values: called(values), **_OPTIONS)


def test_a_long_routine_has_one_copy_in_a_kernel_whoever_calls_it():
    @emitted(numba.float64, numba.float64)
    def halve_often(builder, x):
        for _ in range(300):
            x = builder.fmul(x, x.type(0.5))
        return x

    long = routine(lambda x: halve_often(x))
    short = inline(lambda x: long(x) + long(x + x))
    compiled = numba.jit(**_OPTIONS)(lambda x: short(x) - long(-x))
    assert compiled(2.0**300) == 4
    assert compiled.inspect_llvm(compiled.signatures[0]).count("fmul") in range(300, 310)
    assert numba.njit(lambda x: short(x))(2.0**300) == 3, "Numba's own compiler can call it too"


@pytest.mark.parametrize(
    "values",
    [(3, -2, 7), (np.float32(1.5), 2, np.int32(-4)), (1.5, np.nan, 2.5), (np.nan, 1.0, True)],
)
def test_min_max_and_int_agree_with_numbas_own(values):
    def function(a, b, c):
        return min(a, b), max(a, b, c), max(0, min(b, c)), int(c), int(-2.7)

    own, numbas = numba.jit(**_OPTIONS)(function), numba.njit(function)
    np.testing.assert_array_equal(own(*values), numbas(*values))
    assert own.nopython_signatures == numbas.nopython_signatures


@pytest.mark.parametrize(
    "undo",
    [
        lambda patch: patch.delattr(compiler._Lower, "post_lower"),
        lambda patch: patch.delattr(compiler._Lowering, "lowering_class"),
    ],
    ids=["hook renamed", "class ignored"],
)
def test_a_hook_that_numba_no_longer_calls_is_an_error(monkeypatch, undo):
    undo(monkeypatch)
    compiled = numba.jit(**_OPTIONS)(recurrence)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="miscompiled loop"):
            compiled(np.ones(3))


def test_numba_without_its_compiler_is_named():
    words = [sys.executable, "-m", "bouton", "route", "stops.csv"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(words, env=environment, capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("Error: NUMBA_DISABLE_JIT")
