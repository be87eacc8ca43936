"""Decorators for compiled functions. None of them allocates, or checks for division by zero."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar, cast

from numba import config, jit, types
from numba.core import cgutils, compiler
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic

from bouton.compute.cache import KernelCache
from bouton.compute.compiler import Compiler
from bouton.core.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

if config.DISABLE_JIT:
    raise InputError(
        "NUMBA_DISABLE_JIT is set, but bouton's kernels use vector instructions that Python "
        "cannot run. Unset it."
    )

# Without Numba's runtime there is no reference counting, and no way to make an array.
_FLAGS = {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """An entry point, for Python or `call_kernel`. It is cached on disk, and releases the GIL."""
    dispatcher = jit(nogil=True, pipeline_class=Compiler, **_FLAGS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def routine(function: Function) -> Function:
    """A function that compiled code calls, by position. From Python it stays the plain function."""
    return _register(function, is_inline=False)


def inline(function: Function) -> Function:
    """A routine that is small enough to be copied into each caller."""
    return _register(function, is_inline=True)


def _register(function: Function, is_inline: bool) -> Function:
    """As Numba's `register_jitable`, which would make machine code of each routine by itself, and
    again for each kind of caller, since a callee inherits its caller's `forceinline`.
    """

    @cache
    def lowered(arguments: tuple[Any, ...]) -> Any:
        flags, target = compiler.Flags(), cpu_target.target_context
        cpu_target.options.parse_as_flags(flags, _FLAGS | {"forceinline": is_inline})
        flags.no_compile = flags.no_cpython_wrapper = True
        routine = Compiler(target.typing_context, target, None, arguments, None, flags, {})
        result = routine.compile_extra(function)
        target.insert_user_function(result.fndesc, result.fndesc, [result.library])
        return result

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            return None if keywords else lowered(tuple(arguments)).signature

        def get_impl_key(self, signature: Any) -> Any:
            return lowered(signature.args).fndesc

    infer_global(function, types.Function(Template))
    return function


def emitted(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """An intrinsic, which writes LLVM instructions: `emit(builder, *values)` returns the result.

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


def jump_table(functions: Sequence[Callable[..., Any]]) -> Callable[..., Any]:
    """An intrinsic, `call(index, arguments)`, that is `functions[index](*arguments)` as a switch.

    Numba cannot index a tuple of functions, and passing one in would defeat the cache. The
    functions are routines with one return type.
    """

    def call(typing: Any, index: Any, arguments: Any) -> Any:
        kinds = [typing.resolve_value_type(function) for function in functions]
        signatures = [kind.get_call_type(typing, tuple(arguments), {}) for kind in kinds]
        (returned,) = {signature.return_type for signature in signatures}

        def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            result = cgutils.alloca_once(builder, context.get_value_type(returned))
            operands = cgutils.unpack_tuple(builder, values[1])
            cases, end = [builder.append_basic_block() for _ in kinds], builder.append_basic_block()
            switch = builder.switch(values[0], cases[-1])
            for number, case in enumerate(cases):
                switch.add_case(number, case)
                builder.position_at_end(case)
                function = context.get_function(kinds[number], signatures[number])
                builder.store(function(builder, operands), result)
                builder.branch(end)
            builder.position_at_end(end)
            return builder.load(result)

        return returned(types.intp, arguments), lower

    return cast(Callable[..., Any], intrinsic(call))


@intrinsic  # type: ignore[untyped-decorator]
def call_kernel(_typing: Any, _entry: Any, arguments: Any) -> Any:
    """Call a kernel that returns nothing by its `entry_point`, so that it is compiled only if used.

    Nothing checks the arguments against its annotations. A record may be given by its address.
    """
    kinds = [types.unliteral(kind) for kind in arguments]

    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        convention, operands = context.call_conv, cgutils.unpack_tuple(builder, values[1])
        kind = convention.get_function_type(types.none, kinds)
        function = builder.inttoptr(values[0], kind.as_pointer())
        status, _ = convention.call_function(builder, function, types.none, kinds, operands)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)

    return types.void(types.intp, arguments), lower
