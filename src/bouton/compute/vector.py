"""SIMD vectors as a type that compiled code can calculate with.

A vector takes the usual operators, with another vector or with a number, so a formula is
written once, as for one value, and runs on a whole register at a time.
"""

import operator
from collections.abc import Callable
from itertools import product
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from bouton.compute.jit import emitted
from bouton.compute.processor import LANES

# In annotations: a vector, which exists in compiled code alone.
Vec: TypeAlias = Any

INT32 = ir.IntType(32)
# A float32 of this size has no fraction. Adding it rounds to a whole number, in the lowest bits.
ROUNDER = 1.5 * 2**23


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, lanes: int = LANES) -> None:
        self.element, self.lanes = element, lanes
        lane = {types.float32: ir.FloatType(), types.int32: INT32, types.boolean: ir.IntType(1)}
        self.llvm = ir.VectorType(lane[element], lanes)
        super().__init__(f"{element}x{lanes}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, kind.llvm)


FLOATS, INTEGERS, MASK = map(VectorType, (types.float32, types.int32, types.boolean))


def broadcast(builder: Any, scalar: Any, lanes: int = LANES) -> Any:
    first = builder.insert_element(
        ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, INT32(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, lanes)(None))


def call_llvm(builder: Any, name: str, result: Any, *values: Any, flags: Any = ()) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, values, fastmath=flags)


def _overload_binary(function: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    """Overload a function of two numbers, lane by lane, for a vector on either side."""

    def vector_among(left: Any, right: Any) -> VectorType | None:
        return next((kind for kind in (left, right) if isinstance(kind, VectorType)), None)

    def result_type(left: Any, right: Any) -> VectorType | None:
        kind = vector_among(left, right)
        return VectorType(types.boolean, kind.lanes) if kind and compares else kind

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = vector_among(*signature.args)
        assert vector is not None
        sides = list(values)
        for side, kind in enumerate(signature.args):
            if kind != vector:
                scalar = context.cast(builder, sides[side], kind, vector.element)
                sides[side] = broadcast(builder, scalar, vector.lanes)
        return emit(builder, vector.element == types.float32, *sides)

    type_callable(function)(lambda _context: result_type)
    for sides in product((VectorType, types.Number), repeat=2):
        if VectorType in sides:
            lower_builtin(function, *sides)(lower)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    def emit(builder: Any, floats: bool, left: Any, right: Any) -> Any:
        if floats:  # "contract" lets a product and a sum become one instruction.
            return getattr(builder, "f" + instruction)(left, right, flags=("contract",))
        return getattr(builder, instruction)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, floats: bool, left: Any, right: Any) -> Any:
        return (builder.fcmp_ordered if floats else builder.icmp_signed)(symbol, left, right)

    return emit


def _extremum(symbol: str) -> Callable[..., Any]:
    # As Python's max and min: a NaN on the left comes through.
    def emit(builder: Any, floats: bool, left: Any, right: Any) -> Any:
        return builder.select(_comparison(symbol)(builder, floats, right, left), right, left)

    return emit


_LLVM_NAMES = {"truediv": "div", "and": "and_", "or": "or_", "lshift": "shl", "rshift": "lshr"}
for _name in "add", "sub", "mul", "xor", *_LLVM_NAMES:
    for _form in f"__{_name}__", f"__i{_name}__":
        _overload_binary(getattr(operator, _form), _arithmetic(_LLVM_NAMES.get(_name, _name)))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _overload_binary(getattr(operator, _name), _comparison(_symbol), compares=True)
_overload_binary(max, _extremum(">"))
_overload_binary(min, _extremum("<"))


@emitted(FLOATS, types.float32)
def splat(builder: Any, number: Any) -> Any:
    """One number in every lane."""
    return broadcast(builder, number)


@emitted(INTEGERS)
def lane_numbers(builder: Any) -> Any:
    """0, 1, 2 and so on."""
    return INTEGERS.llvm(list(range(LANES)))


@emitted(FLOATS, MASK, None, None)
def where(builder: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """As NumPy's; either choice may be a float."""

    def as_vector(value: Any) -> Any:
        is_vector = isinstance(value.type, ir.VectorType)
        return value if is_vector else broadcast(builder, builder.fptrunc(value, ir.FloatType()))

    return builder.select(mask, as_vector(chosen), as_vector(otherwise))


@emitted(FLOATS, FLOATS)
def sqrt(builder: Any, vector: Any) -> Any:
    return call_llvm(builder, f"sqrt.v{LANES}f32", vector.type, vector)


@emitted(FLOATS, FLOATS)
def magnitude(builder: Any, vector: Any) -> Any:
    return call_llvm(builder, f"fabs.v{LANES}f32", vector.type, vector)


@emitted(FLOATS, INTEGERS)
def to_floats(builder: Any, vector: Any) -> Any:
    return builder.sitofp(vector, FLOATS.llvm)


@emitted(INTEGERS, FLOATS)
def bits_of(builder: Any, vector: Any) -> Any:
    return builder.bitcast(vector, INTEGERS.llvm)


@emitted(FLOATS, INTEGERS)
def from_bits(builder: Any, vector: Any) -> Any:
    return builder.bitcast(vector, FLOATS.llvm)


@emitted(types.float32, FLOATS)
def lane_sum(builder: Any, vector: Any) -> Any:
    name, zero = f"vector.reduce.fadd.v{LANES}f32", ir.FloatType()(-0.0)
    return call_llvm(builder, name, ir.FloatType(), zero, vector, flags=("reassoc",))


@emitted(types.float32, FLOATS)
def lane_max(builder: Any, vector: Any) -> Any:
    name = f"vector.reduce.fmax.v{LANES}f32"
    return call_llvm(builder, name, ir.FloatType(), vector, flags=("nnan", "nsz"))
