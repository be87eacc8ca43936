"""Search spaces. They map the points that methods work on to the arguments of the function."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Bools, Floats
from bouton.core.errors import InputError, counted, suggestion
from bouton.search.dimensions import Dimension, dimension_for, is_pair
from bouton.search.kernels.genes import INTEGER, POSITION, REAL, center_in_cells, decode, unit_of
from bouton.search.variables import State, Variable

# A row of genes for each point, or a one-dimensional array of the user's states.
# A single point is such an array of length 1.
Points: TypeAlias = NDArray[Any]

_MEAN_WALK_LENGTH = 20


class GeneSpace:
    """Variables in a dict, in a list, or one alone. The function gets values in the same form."""

    def __init__(self, given: Any, start: Any = None) -> None:
        self._is_single = isinstance(given, Variable) or is_pair(given)
        self._names = list(given) if isinstance(given, Mapping) else None
        self.dimensions: list[Dimension] = []
        self.width = 0
        for label, variable in self._labelled(given):
            self.dimensions.append(dimension_for(label, variable, self.width))
            self.width += self.dimensions[-1].count
        self.genes = np.concatenate([dim.genes() for dim in self.dimensions])
        self.numeric: Bools = self.genes["kind"] <= INTEGER
        self.permutations = [dim for dim in self.dimensions if dim.kind == POSITION]
        self.size = math.prod(float(dim.size) for dim in self.dimensions)
        self.discrete = all(dim.kind != REAL or dim.size == 1 for dim in self.dimensions)
        kinds = {dim.kind for dim in self.dimensions}
        listed = not self._is_single and self._names is None
        self._array_type = None
        if listed and max(kinds) <= INTEGER and len(kinds) == 1:
            self._array_type = np.float64 if kinds == {REAL} else np.int64
        self.start = None if start is None else self._encode(start)

    @property
    def titles(self) -> list[str]:
        """The variables' names, for a picture."""
        return [*map(str, self._names or (dim.label for dim in self.dimensions))]

    def _labelled(self, given: Any) -> list[tuple[str, Any]]:
        if self._is_single:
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
        return self.from_keys(generator.random((count, self.width)))

    def from_keys(self, keys: Floats) -> Points:
        """Decode random keys (Bean, 1994): a permutation is the order that sorts its genes.

        This lets a method for real numbers search permutations. Other genes are unchanged.
        """
        points = keys.copy() if self.permutations else keys
        for dim in self.permutations:
            order = points[:, dim.span].argsort(kind="stable")
            points[:, dim.span] = (order + 0.5) / dim.count
        return points

    to_keys = from_keys  # Inverting a permutation twice gives it back.

    def repaired(self, genes: Floats) -> Points:
        """The nearest valid points to any genes from 0 to 1."""
        return self.from_keys(self.to_keys(genes))

    def canonical(self, points: Points) -> Points:
        """Copies that are equal wherever they decode to equal values."""
        points = points.copy()
        center_in_cells(self.genes, points)
        return points

    def hashes(self, points: Points) -> list[int]:
        return [hash(row.tobytes()) for row in self.decode(points)]

    def arguments(self, points: Points) -> Any:
        """What the function gets, for one point after another."""
        values = self.decode(points)
        if self._array_type:
            return values if self._array_type is np.float64 else values.astype(np.int64)
        if self._is_single:
            return self.dimensions[0].values(values)
        rows = zip(*(dim.values(values) for dim in self.dimensions), strict=True)
        if self._names is None:
            return [list(row) for row in rows]
        return [dict(zip(self._names, row, strict=True)) for row in rows]

    def batch(self, points: Points) -> Any:
        """What a vectorised function gets: a row for each point, or a column for each variable."""
        if self._array_type:
            return self.arguments(points)
        values = self.decode(points)
        columns = [dim.column(values) for dim in self.dimensions]
        if self._names is not None:
            return dict(zip(self._names, columns, strict=True))
        return columns[0] if self._is_single else columns

    def decode(self, points: Points) -> Floats:
        values = np.empty(points.shape)
        decode(self.genes, points, values)
        return values

    def _encode(self, start: Any) -> Points:
        parts = zip(self.dimensions, self._parts(start), strict=True)
        values = [number for dim, part in parts for number in dim.encode(part)]
        units = [unit_of(gene, value) for gene, value in zip(self.genes, values, strict=True)]
        self.genes["start_unit"], self.genes["start_value"] = units, values
        return np.array([units])

    def _parts(self, start: Any) -> list[Any]:
        if self._is_single:
            return [start]
        if self._names is None:
            if not isinstance(start, Collection) or len(start) != len(self.dimensions):
                wanted = counted(len(self.dimensions), "value")
                raise InputError(f"start must be a list of {wanted}, one for each variable.")
            return list(start)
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

    def neighbors(self, point: Points, count: int, generator: np.random.Generator) -> Points:
        return self.pack([self.neighbor(point[0], generator) for _ in range(count)])

    def crossover(self, mother: Any, father: Any, generator: np.random.Generator) -> Any:
        crossover, copy = self._given.crossover, self._given.copy
        assert crossover is not None
        return _returned("crossover", crossover(copy(mother), copy(father), generator))

    def sample(self, count: int, generator: np.random.Generator) -> Points:
        """Points along a random walk, as no other way to draw a state is known."""
        states, state = [], self.start[0]
        for _ in range(count):
            state = self._given.copy(state)
            for _ in range(1 + int(generator.integers(2 * _MEAN_WALK_LENGTH))):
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
