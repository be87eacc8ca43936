"""A validated variable of a space: its place among the genes, and its encoding."""

import math
import numbers
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.checks import whole
from bouton.core.errors import InputError, listed
from bouton.search.kernels.genes import CHOICE, GENE, INTEGER, POSITION, REAL, Genes
from bouton.search.variables import Choice, Integer, Permutation, Real

_MAX_INTEGER = 10**14  # A gene tells whole numbers apart up to here.


@dataclass(frozen=True)
class Dimension:
    label: str
    kind: int
    first: int
    low: float
    high: float
    log: bool = False
    labels: Sequence[Any] | None = None
    """The options or items that the numbers stand for."""

    @property
    def count(self) -> int:
        return int(self.high) + 1 if self.kind == POSITION else 1

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + self.count)

    @property
    def size(self) -> float:
        """How many values it can take. Infinite if no search could try them all."""
        if self.kind == POSITION:
            return math.factorial(self.count) if self.count <= 20 else math.inf
        return math.inf if self.kind == REAL and self.low < self.high else self.high - self.low + 1

    def genes(self) -> Genes:
        margin = 0.0 if self.kind == REAL else 0.5
        ends = [self.low - margin, self.high + margin]
        ends = [math.log(end) for end in ends] if self.log else ends
        gene = (self.kind, self.log, self.first, self.count, self.low, self.high, *ends, -1, 0)
        return np.array([gene], GENE).repeat(self.count)

    def column(self, values: Floats) -> Any:
        """This variable in each row of decoded points: an array of numbers, or a list of labels."""
        column = values[:, self.span if self.kind == POSITION else self.first]
        column = column.astype(np.float64 if self.kind == REAL else np.int64)
        if (labels := self.labels) is None:
            return column
        if self.kind == CHOICE:
            return [labels[number] for number in column.tolist()]
        return [[labels[number] for number in order] for order in column.tolist()]

    def values(self, values: Floats) -> list[Any]:
        """`column` as plain Python numbers, which any library and JSON take."""
        column = self.column(values)
        return column.tolist() if self.kind <= INTEGER else list(column)

    def encode(self, value: Any) -> list[float]:
        """A starting value as numbers: itself, an option's index, or the items' indices."""
        if self.kind == POSITION:
            return self._encode_permutation(value)
        if self.labels is not None:
            if not (indices := _indices_by_label(self.labels).get(_key(value))):
                raise self._bad_start(value, f"one of {listed(self.labels)}")
            return indices[:1]
        inside = isinstance(value, numbers.Real) and self.low <= float(value) <= self.high
        if not inside or (self.kind == INTEGER and value % 1):
            noun = "whole number" if self.kind == INTEGER else "number"
            raise self._bad_start(value, f"a {noun} from {self.low:g} to {self.high:g}")
        return [float(value)]

    def _encode_permutation(self, order: Any) -> list[float]:
        items = self.labels or range(self.count)
        unused = _indices_by_label(items)
        found: list[float] = []
        for item in order if isinstance(order, Iterable) else ():
            if not (indices := unused.get(_key(item))):
                fault = f"the unknown item {item}" if indices is None else f"{item} too often"
                raise InputError(
                    f"The start of {self.label} has {fault}. Give each of {listed(items)} once."
                )
            found.append(indices.pop())
        if len(found) < self.count:
            raise self._bad_start(order, f"each of {listed(items)} once")
        return found

    def _bad_start(self, value: Any, wanted: str) -> InputError:
        return InputError(f"The start of {self.label} is {value!r}. Give {wanted}.")


def _indices_by_label(labels: Sequence[Any]) -> dict[Any, list[float]]:
    indices: dict[Any, list[float]] = {}
    for number, label in enumerate(labels):
        indices.setdefault(_key(label), []).append(number)
    return indices


def _key(label: Any) -> Any:
    try:
        hash(label)
    except TypeError:  # Such as a list of layer widths.
        return repr(label)
    return label


def is_pair(given: Any) -> bool:
    """Whether this reads as (low, high)."""
    if not isinstance(given, tuple | list | np.ndarray) or len(given) != 2:
        return False
    return all(isinstance(end, numbers.Real) and not isinstance(end, bool) for end in given)


def dimension_for(label: str, variable: Any, first: int) -> Dimension:
    match Real(*variable) if is_pair(variable) else variable:
        case Real(low, high, log):
            _check_bounds(label, low, high, log)
            return Dimension(label, REAL, first, float(low), float(high), log)
        case Integer(low, high, log):
            _check_bounds(label, low, high, log)
            if low % 1 or high % 1 or max(-low, high) > _MAX_INTEGER:
                raise InputError(
                    f"The bounds of {label} are {low} and {high}. An Integer needs whole numbers "
                    f"within ±{_MAX_INTEGER:.0e}; use Real for others."
                )
            return Dimension(label, INTEGER, first, float(low), float(high), log)
        case Choice(options):
            labels = _labels(label, options)
            return Dimension(label, CHOICE, first, 0, len(labels) - 1, labels=labels)
        case Permutation(items) if isinstance(items, Iterable):
            labels = _labels(label, items)
            return Dimension(label, POSITION, first, 0, len(labels) - 1, labels=labels)
        case Permutation(count):
            return Dimension(label, POSITION, first, 0, whole(f"The length of {label}", count) - 1)
    raise InputError(
        f"The space gives {variable!r} for {label}. Give (low, high), or a Real, Integer, Choice "
        "or Permutation from bouton.search."
    )


def _check_bounds(label: str, low: float, high: float, log: bool) -> None:
    if not is_pair((low, high)) or not (math.isfinite(low) and math.isfinite(high)):
        cure = "Give two finite numbers; for a wide range, use Real(low, high, log=True)."
    elif low > high:
        cure = "Give the lower one first."
    elif log and low <= 0:
        cure = "A log scale needs both above 0."
    else:
        return
    raise InputError(f"The bounds of {label} are {low!r} and {high!r}. {cure}")


def _labels(label: str, given: Any) -> list[Any]:
    if isinstance(given, set | frozenset):
        given = sorted(given, key=repr)  # A set's order differs between runs, and a seed's may not.
    if not isinstance(given, Iterable) or not (labels := list(given)):
        raise InputError(f"The space gives {given!r} for {label}. List one item or more.")
    return labels
