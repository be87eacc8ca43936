"""The variables of a search space. The space validates them, so that errors can name them."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np


@dataclass(frozen=True)
class Real:
    """A number from `low` to `high`. With `log`, it is searched on a logarithmic scale."""

    low: float
    high: float
    log: bool = False


@dataclass(frozen=True)
class Integer:
    """A whole number from `low` to `high`, both included."""

    low: int
    high: int
    log: bool = False


@dataclass(frozen=True)
class Choice:
    """One of the options, which may be any objects and have no order."""

    options: Iterable[Any]


@dataclass(frozen=True)
class Permutation:
    """An order of the items. For a count n, an array of the numbers from 0 to n - 1."""

    items: int | Iterable[Any]


@dataclass(frozen=True)
class State:
    """Any object of your own, and the ways to get from it to others."""

    start: Any
    neighbor: Callable[[Any, np.random.Generator], Any]
    """Returns a slightly changed state. It gets a copy, which it may change."""
    crossover: Callable[[Any, Any, np.random.Generator], Any] | None = None
    """Returns a child of two states, for the genetic algorithm. It gets copies too."""
    copy: Callable[[Any], Any] = deepcopy


Variable: TypeAlias = Real | Integer | Choice | Permutation
