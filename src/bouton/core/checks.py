"""Checks of options. Each returns the value, or raises an error that says what would do."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from bouton.core.errors import InputError, suggestion


def one_of(option: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option} cannot be {value!r}. {suggestion(value, choices)}")
    return value


def whole(option: str, value: object, least: int = 1, most: float = math.inf) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{option} must be a whole number, {least} or more, not {value!r}.")
    if int(value) > most:
        raise InputError(f"{option} must be at most {most:,}, not {value!r}.")
    return int(value)


def positive(option: str, value: object) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{option} must be a number above 0, not {value!r}.")
    return float(value)


def not_negative(option: str, value: object, below: float = math.inf) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < below:
        limit = f" and below {below:g}" if below < math.inf else ""
        raise InputError(f"{option} must be a number, at least 0{limit}, not {value!r}.")
    return float(value)


def between(option: str, value: object, low: float, high: float) -> float:
    if not isinstance(value, Real) or not low < float(value) < high:
        ends = f"above {low:g} and below {high:g}"
        raise InputError(f"{option} must be a number {ends}, not {value!r}.")
    return float(value)


def names_given(value: Any) -> tuple[str, ...]:
    """From an option that takes no name, one or several."""
    is_many = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(value if is_many else [value] * (value is not None))


def seeded(seed: int | None) -> np.random.Generator:
    """A generator that repeats for a given seed, and differs each time for None."""
    return np.random.default_rng(None if seed is None else whole("seed", seed, least=0))


def memory_for(size: int) -> float:
    """The bytes that are free. It is not worth asking for a small `size`, which is taken to fit."""
    if size < 2**28:
        return math.inf
    from bouton.core.memory import available_memory

    return available_memory()


def require_memory(size: int, what: str, cure: str) -> None:
    """Refuse a job of `size` bytes that would only end in swapping."""
    if size > (free := memory_for(size)):
        amounts = f"{size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are free"
        raise InputError(f"{what} needs {amounts}. {cure}")
