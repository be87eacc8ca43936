"""Build an ONNX graph as if writing NumPy: arithmetic on a `Value` adds nodes.

The graph is plain data, so this module needs no optional library.
"""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from bouton.core.arrays import Ints

# How far a runtime may be off: in a probability, or in an amount's spreads.
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Value:
    """A tensor of the graph. A number or array that meets it becomes a constant of its type."""

    graph: "Graph"
    name: str
    dtype: np.dtype[Any]

    def apply(self, op: str, *others: "Operand", **attributes: Any) -> "Value":
        return self.graph.node(op, [self, *map(self._alike, others)], self.dtype, **attributes)

    def compare(self, op: str, *others: "Operand") -> "Value":
        """As `apply`, for the operators that answer true or false."""
        return self.graph.node(op, [self, *map(self._alike, others)], bool)

    def apply_indexed(self, op: str, integers: "Operand", **attributes: Any) -> "Value":
        """As `apply`, for the operators whose second input is indices, axes or a shape."""
        if not isinstance(integers, Value):
            integers = self.graph.constant(integers, np.int64)
        return self.apply(op, integers, **attributes)

    def take(self, indices: "Operand", axis: int = 0) -> "Value":
        return self.apply_indexed("Gather", indices, axis=axis)

    def astype(self, dtype: DTypeLike) -> "Value":
        if self.dtype == dtype:
            return self
        return self.graph.node("Cast", [self], dtype, to=np.dtype(dtype))

    def replace_where(self, condition: "Value", instead: "Operand") -> "Value":
        return self.graph.node("Where", [condition, self._alike(instead), self], self.dtype)

    def clip(self, low: "Operand", high: "Operand") -> "Value":
        return self.apply("Max", low).apply("Min", high)

    def __add__(self, other: "Operand") -> "Value":
        if _is_tiny(other):
            return self._alike(other) - self.apply("Neg")
        return self.apply("Add", other)

    def __sub__(self, other: "Operand") -> "Value":
        if _is_tiny(other):
            return (self._alike(other) - self).apply("Neg")
        return self.apply("Sub", other)

    def __mul__(self, other: "Operand") -> "Value":
        return self.apply("Mul", other)

    def __truediv__(self, other: "Operand") -> "Value":
        return self.apply("Div", other)

    def __matmul__(self, other: "Operand") -> "Value":
        return self.apply("MatMul", other)

    def __lt__(self, other: "Operand") -> "Value":
        return self.compare("Less", other)

    def __le__(self, other: "Operand") -> "Value":
        return self.compare("LessOrEqual", other)

    def __gt__(self, other: "Operand") -> "Value":
        return self.compare("Greater", other)

    def __ge__(self, other: "Operand") -> "Value":
        return self.compare("GreaterOrEqual", other)

    def _alike(self, other: "Operand") -> "Value":
        return other if isinstance(other, Value) else self.graph.constant(other, self.dtype)


Operand = Value | ArrayLike


def _is_tiny(term: Operand) -> bool:
    """ONNX Runtime's optimiser leaves out adding or taking a lone number that is 0 in 32 bits."""
    if isinstance(term, Value) or np.size(term) != 1:
        return False
    return bool(0 < abs(np.asarray(term, float).item()) < np.finfo(np.float32).tiny)


def joined(parts: Sequence[Value], axis: int = 1) -> Value:
    return parts[0].apply("Concat", *parts[1:], axis=axis) if len(parts) > 1 else parts[0]


def side_by_side(columns: Sequence[Value]) -> Value:
    """table[row, column], from a value a row for each column."""
    return joined([column.apply_indexed("Unsqueeze", [1]) for column in columns])


def count_in_rows(truths: Value) -> Value:
    return truths.astype(np.int64).apply_indexed("ReduceSum", [1], keepdims=0)


def looked_up(keys: Value, known: Iterable[int], values: Iterable[int], default: int) -> Value:
    """A dictionary of whole numbers. Some runtimes refuse an empty one."""
    pairs = dict(zip(map(int, known), map(int, values), strict=True)) or {0: default}
    table = {"keys_int64s": list(pairs), "values_int64s": list(pairs.values())}
    return keys.apply("LabelEncoder", domain="ai.onnx.ml", default_int64=default, **table)


def cosine_of_turns(turns: Value) -> Value:
    """Many runtimes have no cosine of 64 bits. Within one turn, 32 are enough."""
    angle = ((turns - turns.apply("Round")) * (2 * np.pi)).astype(np.float32)
    return angle.apply("Cos").astype(np.float64)


def search_sorted(x: Value, knots: Value, first: Ints, spans: Ints) -> Value:
    """Of the `spans` knots from `first` on, the last that x has reached, or else the first."""
    low = x.graph.constant(first, np.int64)
    while True:
        half = spans // 2
        low = low + (knots.take(low + half) <= x).astype(np.int64) * half
        if (spans := spans - half).max() == 1:
            return low


class Node(NamedTuple):
    op: str
    inputs: list[str]
    output: str
    attributes: dict[str, Any]


class Output(NamedTuple):
    name: str
    value: Value
    expected: NDArray[Any]
    """What the model itself gives for the inputs' examples."""
    facts: dict[str, Any]


class Port(NamedTuple):
    """An input or output of the graph."""

    name: str
    shape: tuple[int | str, ...]
    examples: NDArray[Any]
    """Its values in the example rows, which have its type."""
    facts: dict[str, Any]
    """What else the contract says of it."""


class Graph:
    def __init__(self, input_names: Collection[str]) -> None:
        """The inputs keep their names, and every other tensor's gives way."""
        self.inputs, self.outputs = list[Port](), list[Port]()
        self.nodes, self.constants = list[Node](), dict[str, NDArray[Any]]()
        self._names = set(input_names)
        # What is asked for twice, as by each member of an ensemble, is made once.
        self._made: dict[Hashable, Value] = {}

    def input(
        self, name: str, examples: NDArray[Any], shape: Sequence[int | str] = (), **facts: Any
    ) -> Value:
        """`shape` is that of one row."""
        self.inputs.append(Port(name, ("rows", *shape), examples, facts))
        return Value(self, name, examples.dtype)

    def output(self, output: Output) -> None:
        name, value, expected, facts = output
        shape = "rows", *expected.shape[1:]
        self.outputs.append(Port(self._free(name), shape, expected.astype(value.dtype), facts))
        self.nodes.append(Node("Identity", [value.name], self.outputs[-1].name, {}))

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Value:
        """Text is an array of objects."""
        array = np.asarray(values, dtype)
        if (key := _hashable(array)) not in self._made:
            self._made[key] = value = self._new("constant", array.dtype)
            self.constants[value.name] = array
        return self._made[key]

    def node(self, op: str, inputs: Sequence[Value], dtype: DTypeLike, **attributes: Any) -> Value:
        names = [value.name for value in inputs]
        key = op, *names, *attributes, *map(_hashable, attributes.values())
        if key not in self._made:
            self._made[key] = value = self._new(op, dtype)
            self.nodes.append(Node(op, names, value.name, attributes))
        return self._made[key]

    def _new(self, stem: str, dtype: DTypeLike) -> Value:
        return Value(self, self._free(f"{stem}_{len(self._made)}"), np.dtype(dtype))

    def _free(self, name: str) -> str:
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name


def _hashable(value: Any) -> Hashable:
    if not isinstance(value, np.ndarray):
        return repr(value)
    return value.dtype, value.shape, (*value.flat,) if value.dtype == object else value.tobytes()
