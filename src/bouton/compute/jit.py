"""The four kinds of compiled function. None of them allocates, and none checks for zero."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import intrinsic, register_jitable

from bouton.compute.cache import KernelCache
from bouton.compute.compiler import Compiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime there is no reference counting, and no way to make an array.
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": Compiler,
}


def kernel(function: Function) -> Function:
    """An entry from Python alone. It is cached on disk, and lets other threads run meanwhile."""
    dispatcher = njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def routine(function: Function) -> Function:
    """A function that compiled code calls. From Python it stays the plain function."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A routine that is small enough to be copied into each caller."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def emitted(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A function that writes LLVM instructions: `emit(builder, *values)` returns the result.

    `result` and `arguments` are Numba types. An argument given as None keeps the caller's type,
    and a result given as a position has the type of that argument.
    """

    def decorate(emit: Callable[..., Any]) -> Callable[..., Any]:
        def typed(_typing: Any, *given: Any) -> Any:
            taken = [wanted or actual for wanted, actual in zip(arguments, given, strict=True)]
            returned = taken[result] if isinstance(result, int) else result

            def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
                return emit(builder, *values)

            return returned(*taken), lower

        typed.__signature__ = inspect.signature(emit)  # type: ignore[attr-defined]
        typed.__name__, typed.__doc__ = emit.__name__, emit.__doc__
        return cast(Callable[..., Any], intrinsic(typed))

    return decorate
