"""`min`, `max` and `int` as instructions in place.

Numba's own are functions, which it compiles one by one for each kind of argument: a fifteenth of
the time that a network's kernels take.
"""

import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _extremum(builtin: Any, beats: Any) -> Any:
    def typed(typing: Any, *given: Any) -> Any:
        kinds = tuple(map(types.unliteral, given))
        if all(isinstance(kind, types.Number | types.Boolean) for kind in kinds):
            function, result = None, typing.unify_types(*kinds)
            signature = result(*[result] * len(kinds))
        else:  # Such as vectors.
            function = typing.resolve_value_type(builtin)
            signature = function.get_call_type(typing, kinds, {})

        def lower(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            values = cgutils.unpack_tuple(builder, arguments[0])
            if function:
                return context.get_function(function, signature)(builder, values)
            compare, best = context.get_function(beats, types.boolean(result, result)), values[0]
            for value in values[1:]:
                best = builder.select(compare(builder, (value, best)), value, best)
            return best

        return signature.return_type(types.StarArgTuple.from_types(signature.args)), lower

    return intrinsic(typed)


@intrinsic  # type: ignore[untyped-decorator]
def _int(_typing: Any, number: Any) -> Any:
    kind = number if isinstance(number, types.Integer) else types.intp
    return kind(kind), lambda _context, _builder, _signature, values: values[0]


_BUILTINS = {"min": _extremum(min, operator.lt), "max": _extremum(max, operator.gt), "int": _int}


def with_builtins(function: Callable[..., Any]) -> Callable[..., Any]:
    """A copy that finds these in place of Python's."""
    code, names = function.__code__, _BUILTINS | function.__globals__
    return FunctionType(code, names, None, function.__defaults__, function.__closure__)
