"""Spaces: the points that methods work on, and the arguments that the user's function gets."""

import math
from collections.abc import Iterable, Mapping, Sized
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Floats
from bouton.core.errors import InputError, counted, suggestion
from bouton.search.kernels.genes import INTEGER, POSITION, REAL, center_in_cells, decode, unit_of
from bouton.search.slots import Slot, is_pair, slot_for
from bouton.search.variables import State, Variable

# A row of genes for each point, or a one-dimensional array of the user's states.
# A single point is such an array of length 1.
Points: TypeAlias = NDArray[Any]

_SCATTERING_MOVES = 20


class GeneSpace:
    """Variables in a dict, in a list, or one alone. The function gets values in the same form."""

    def __init__(self, given: Any, start: Any = None) -> None:
        self._alone = isinstance(given, Variable) or is_pair(given)
        self._names = list(given) if isinstance(given, Mapping) else None
        self.slots: list[Slot] = []
        self.width = 0
        for label, variable in self._labelled(given):
            self.slots.append(slot_for(label, variable, self.width))
            self.width += self.slots[-1].count
        self.genes = np.concatenate([slot.genes() for slot in self.slots])
        self.numeric: NDArray[np.bool_] = self.genes["kind"] <= INTEGER
        self.permutations = [slot for slot in self.slots if slot.kind == POSITION]
        self.size = math.prod(float(slot.size) for slot in self.slots)
        self.discrete = all(slot.kind != REAL or slot.size == 1 for slot in self.slots)
        kinds = {slot.kind for slot in self.slots}
        listed = not self._alone and self._names is None
        self._array_type = None
        if listed and max(kinds) <= INTEGER and len(kinds) == 1:
            self._array_type = np.float64 if kinds == {REAL} else np.int64
        self.start = None if start is None else self._encode(start)

    def _labelled(self, given: Any) -> list[tuple[str, Any]]:
        if self._alone:
            return [("the variable", given)]
        if not isinstance(given, Iterable) or not (variables := list(given)):
            raise InputError(
                f"The space is {given!r}. Give a list of (low, high) pairs, or a dict of variables."
            )
        if not isinstance(given, Mapping):
            return [(f"variable {index}", variable) for index, variable in enumerate(variables)]
        for name, variable in given.items():
            if isinstance(variable, list) and is_pair(variable):
                raise InputError(
                    f"{variable} for {name!r} could be a range or two options. "
                    f"Write {tuple(variable)} or Choice({variable})."
                )
        return [(repr(name), variable) for name, variable in given.items()]

    def sample(self, count: int, generator: np.random.Generator) -> Points:
        return self.inverted(generator.random((count, self.width)))

    def inverted(self, units: Floats) -> Floats:
        """Turn a number for each item into the order that sorts them, and an order back into that.

        So a method that can only move numbers can search permutations.
        """
        if self.permutations:
            units = units.copy()
        for slot in self.permutations:
            units[:, slot.span] = (units[:, slot.span].argsort(kind="stable") + 0.5) / slot.count
        return units

    def legal(self, units: Floats) -> Points:
        """The nearest points to any numbers from 0 to 1."""
        return self.inverted(self.inverted(units))

    def centered(self, points: Points) -> Points:
        """Copies that are equal wherever they stand for equal values."""
        points = points.copy()
        center_in_cells(self.genes, points)
        return points

    def keys(self, points: Points) -> list[int]:
        """A hash of each point's values."""
        return [hash(row.tobytes()) for row in self._values(points)]

    def arguments(self, points: Points) -> Any:
        """What the function gets, for one point after another."""
        values = self._values(points)
        if self._array_type:
            return values if self._array_type is np.float64 else values.astype(np.int64)
        if self._alone:
            return self.slots[0].cells(values)
        rows = zip(*(slot.cells(values) for slot in self.slots), strict=True)
        if self._names is None:
            return [list(row) for row in rows]
        return [dict(zip(self._names, row, strict=True)) for row in rows]

    def batch(self, points: Points) -> Any:
        """What a vectorised function gets: a row for each point, or a column for each variable."""
        if self._array_type:
            return self.arguments(points)
        values = self._values(points)
        columns = [slot.column(values) for slot in self.slots]
        if self._names is not None:
            return dict(zip(self._names, columns, strict=True))
        return columns[0] if self._alone else columns

    def _values(self, points: Points) -> Floats:
        values = np.empty(points.shape)
        decode(self.genes, points, values)
        return values

    def _encode(self, start: Any) -> Points:
        parts = zip(self.slots, self._parts(start), strict=True)
        values = [number for slot, part in parts for number in slot.numbers(part)]
        units = [unit_of(gene, value) for gene, value in zip(self.genes, values, strict=True)]
        self.genes["start_unit"], self.genes["start_value"] = units, values
        return np.array([units])

    def _parts(self, start: Any) -> list[Any]:
        if self._alone:
            return [start]
        if self._names is None:
            if not isinstance(start, Sized) or len(start) != len(self.slots):
                wanted = counted(len(self.slots), "value")
                raise InputError(f"start must be a list of {wanted}, one for each variable.")
            return list(start)  # type: ignore[call-overload,no-any-return]
        if not isinstance(start, Mapping):
            raise InputError("start must be a dict with a value for each name, as the space is.")
        known = set(self._names)
        for name in start:
            if name not in known:
                hint = suggestion(name, map(str, self._names))
                raise InputError(f"start has {name!r}, which is not in the space. {hint}")
        for name in self._names:
            if name not in start:
                raise InputError(f"start has no value for {name!r}. Give one for each variable.")
        return [start[name] for name in self._names]


class StateSpace:
    """The user's own states, known only through their neighbour and crossover functions."""

    discrete = False
    size = math.inf
    width = 1

    def __init__(self, given: State) -> None:
        if not callable(given.neighbor):
            raise InputError("A State's neighbor must be a function of a state and a generator.")
        self._given = given
        self.start = self.pack([given.copy(given.start)])

    @staticmethod
    def pack(states: list[Any]) -> Points:
        return np.fromiter(states, dtype=object, count=len(states))

    def neighbor(self, state: Any, generator: np.random.Generator) -> Any:
        return _returned("neighbor", self._given.neighbor(self._given.copy(state), generator))

    def child(self, mother: Any, father: Any, generator: np.random.Generator) -> Any:
        crossover, copy = self._given.crossover, self._given.copy
        assert crossover is not None
        return _returned("crossover", crossover(copy(mother), copy(father), generator))

    def sample(self, count: int, generator: np.random.Generator) -> Points:
        """Points along a random walk, as no other way to draw a state is known."""
        states, state = [], self.start[0]
        for _ in range(count):
            state = self._given.copy(state)
            for _ in range(1 + int(generator.integers(2 * _SCATTERING_MOVES))):
                state = _returned("neighbor", self._given.neighbor(state, generator))
            states.append(state)
        return self.pack(states)

    def arguments(self, points: Points) -> Any:
        return list(points)

    batch = arguments


def _returned(function: str, state: Any) -> Any:
    if state is None:
        raise InputError(f"The State's {function} returned None. It must return the new state.")
    return state


Space: TypeAlias = GeneSpace | StateSpace


def space_for(given: Any, start: Any) -> Space:
    if not isinstance(given, State):
        return GeneSpace(given, start)
    if start is not None:
        raise InputError("A State carries its own start. Leave start out.")
    return StateSpace(given)
