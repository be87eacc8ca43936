"""exp, log, tanh and cos on whole vectors, good to a few units in the last place of a float32."""

import math

from bouton.compute.jit import inline
from bouton.compute.vector import ROUNDER, Vec, bits_of, from_bits, magnitude, to_floats, where

# ln 2 in two parts. The first has so few digits that its multiples are exact.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.12194440e-4
_BITS_OF_ONE, _BITS_OF_ROOT_HALF = 0x3F800000, 0x3F3504F3


@inline
def _small_expm1(r: Vec) -> Vec:
    """e^r - 1 by Taylor's series, for r within ±0.35. Paired terms keep the chain short."""
    square = r * r
    tail = (1 / 24 + r * (1 / 120)) + square * (1 / 720 + r * (1 / 5040))
    return r + square * ((1 / 2 + r * (1 / 6)) + square * tail)


@inline
def exp(x: Vec) -> Vec:
    """e^x = 2^n e^r. It stays finite and above zero."""
    x = min(max(x, -87.0), 87.0)
    shifted = x * 1.4426950408889634 + ROUNDER
    n = shifted - ROUNDER
    two_to_the_n = from_bits((bits_of(shifted) << 23) + _BITS_OF_ONE)
    return two_to_the_n + two_to_the_n * _small_expm1(x - n * _LN2_HIGH - n * _LN2_LOW)


@inline
def log(x: Vec) -> Vec:
    """For positive x = 2^n m, with m near 1: log m = 2 artanh((m - 1) / (m + 1))."""
    bits = bits_of(x) + (_BITS_OF_ONE - _BITS_OF_ROOT_HALF)
    n = to_floats((bits >> 23) - 127)
    m = from_bits((bits & 0x7FFFFF) + _BITS_OF_ROOT_HALF)
    s = (m - 1.0) / (m + 1.0)
    square = s * s
    series = 2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7 + square * (2 / 9))))
    return n * 0.6931471805599453 + s * series


@inline
def tanh(x: Vec) -> Vec:
    twice = x + x
    expm1 = where(magnitude(twice) < 0.35, _small_expm1(twice), exp(twice) - 1.0)
    return expm1 / (expm1 + 2.0)


@inline
def cos(x: Vec) -> Vec:
    """As the sine of an angle within ±π/2, by Taylor's series. The error grows as x's own does."""
    turns = x * (0.5 / math.pi)
    r = (0.25 - magnitude(turns - ((turns + ROUNDER) - ROUNDER))) * (2 * math.pi)
    square = r * r
    tail = -1 / 5040 + square * (1 / 362880 - square * (1 / 39916800))
    return r + r * square * (-1 / 6 + square * (1 / 120 + square * tail))
