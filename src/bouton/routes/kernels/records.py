"""Records of arrays and numbers that Python and the kernels share by reference.

A tour search hands some twenty arrays down through many small calls. As a tuple they are copied
at each call, which is slow to run and slower to compile. A `Struct` travels as one address.

Inside a kernel an array field is flat, has `len` and takes one index, which may not be negative.
Signed integers of any width read as 64 bits, so that each routine is compiled only once.
"""

import operator
from typing import TYPE_CHECKING, Any, ClassVar, get_args

import numpy as np
from llvmlite import ir
from numba import config, extending, from_dtype, types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate

_WORD = ir.IntType(64)
# Words left empty after a record, so that two threads' records never share a cache line.
_PADDING = 16


class _ArrayType(types.Type):  # type: ignore[misc]
    def __init__(self, stored: Any) -> None:
        self.stored = stored
        self.read = types.int64 if stored in types.signed_domain else stored
        super().__init__(f"Flat[{stored}]")


class _StructType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        # Each field has two words: a number or an address, and an array's length.
        self.fields = {field: (2 * at, kind) for at, (field, kind) in enumerate(fields.items())}
        super().__init__(f"Struct[{name}]")


class Record:
    """A subclass annotates its fields: `int`, `float`, an array type above, or another struct."""

    _numba_type_: ClassVar[_StructType]
    # Each field's word, NumPy type and whether it is an array. Numba's types are slow to ask.
    _layout: ClassVar[dict[str, tuple[int, np.dtype[Any] | None, bool]]]

    def __init_subclass__(cls) -> None:
        kinds = {name: _numba_type(hint) for name, hint in cls.__annotations__.items()}
        cls._numba_type_ = _StructType(cls.__name__, kinds)
        cls._layout = {}
        for name, (at, kind) in cls._numba_type_.fields.items():
            item = kind.stored if isinstance(kind, _ArrayType) else kind
            dtype = None if isinstance(kind, _StructType) else np.dtype(item.name)
            cls._layout[name] = at, dtype, item is not kind

    def __init__(self, **values: Any) -> None:
        """Numbers that are not given start at zero, and arrays empty."""
        words = np.zeros(2 * len(self._numba_type_.fields) + _PADDING, np.int64)
        vars(self).update(_words=words, _address=words.ctypes.data)
        for name, value in values.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        (at, dtype, is_array), own = self._layout[name], vars(self)
        if dtype is None:
            own["_words"][at] = value._address
        elif not is_array:
            own["_words"].view(dtype)[at] = value
            return
        elif value.dtype == dtype and value.flags.c_contiguous:
            own["_words"][at], own["_words"][at + 1] = value.ctypes.data, value.size
        else:
            raise TypeError(f"{name} must be a contiguous array of {dtype}")
        own[name] = value  # This keeps it alive.

    def _number(self, name: str) -> Any:
        at, dtype, is_array = self._layout.get(name, (0, None, False))
        if dtype is None or is_array:
            raise AttributeError(name)
        return vars(self)["_words"].view(dtype).item(at)

    if not TYPE_CHECKING:  # So that the type checker still refuses a misspelt field.
        __getattr__ = _number


def _numba_type(hint: Any) -> Any:
    if hint in (int, float):
        return from_dtype(np.dtype(hint))
    if hasattr(hint, "_numba_type_"):
        return hint._numba_type_
    while get_args(hint):
        hint = get_args(hint)[-1]
    return _ArrayType(from_dtype(np.dtype(hint)))


@extending.register_model(_StructType)
class _StructModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _StructType) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@extending.register_model(_ArrayType)
class _ArrayModel(extending.models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _ArrayType) -> None:
        members = [("data", types.CPointer(kind.stored)), ("size", types.int64)]
        super().__init__(manager, kind, members)


def _unbox(_kind: _StructType, value: Any, caller: Any) -> Any:
    number = caller.pyapi.object_getattr_string(value, "_address")
    address = caller.pyapi.long_as_voidptr(number)
    caller.pyapi.decref(number)
    return extending.NativeValue(caller.builder.bitcast(address, _WORD.as_pointer()))


class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _StructType

    def generic_resolve(self, struct: _StructType, name: str) -> Any:
        return struct.fields.get(name, (0, None))[1]


def _field(context: Any, builder: Any, struct: _StructType, address: Any, name: str) -> Any:
    at, kind = struct.fields[name]
    held = context.get_value_type(kind)
    return builder.bitcast(builder.gep(address, [_WORD(at)]), held.as_pointer())


def _read_field(context: Any, builder: Any, struct: _StructType, address: Any, name: str) -> Any:
    return builder.load(_field(context, builder, struct, address, name))


def _write_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    struct, given = signature.args
    value = context.cast(builder, values[1], given, struct.fields[name][1])
    builder.store(value, _field(context, builder, struct, values[0], name))


def _item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    index = context.cast(builder, values[1], signature.args[1], types.int64)
    if config.BOUNDSCHECK:
        outside = builder.icmp_unsigned(">=", index, builder.extract_value(values[0], 1))
        with cgutils.if_unlikely(builder, outside):
            context.call_conv.return_user_exc(builder, IndexError, ("outside a struct's array",))
    return builder.gep(builder.extract_value(values[0], 0), [index])


def _read_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = signature.args[0]
    stored = builder.load(_item(context, builder, signature, values))
    return context.cast(builder, stored, array.stored, array.read)


def _write_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    stored = context.cast(builder, values[2], signature.args[2], signature.args[0].stored)
    builder.store(stored, _item(context, builder, signature, values))
    return context.get_dummy_value()


def _length(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.extract_value(values[0], 1)


def _type_read(_context: Any) -> Any:
    return lambda array, index: array.read if isinstance(array, _ArrayType) else None


def _type_write(_context: Any) -> Any:
    return lambda array, index, value: types.none if isinstance(array, _ArrayType) else None


def _type_length(_context: Any) -> Any:
    return lambda array: types.int64 if isinstance(array, _ArrayType) else None


extending.unbox(_StructType)(_unbox)
extending.infer_getattr(_Fields)
lower_getattr_generic(_StructType)(_read_field)
lower_setattr_generic(_StructType)(_write_field)
for _operation, _typer, _lowering, _arguments in (
    (operator.getitem, _type_read, _read_item, (types.Integer,)),
    (operator.setitem, _type_write, _write_item, (types.Integer, types.Any)),
    (len, _type_length, _length, ()),
):
    extending.type_callable(_operation)(_typer)
    extending.lower_builtin(_operation, _ArrayType, *_arguments)(_lowering)


def precompile(*kernels: Any) -> None:
    """Compile or load kernels now, for the types that their annotations give."""
    for kernel in kernels:
        if not kernel.signatures:
            hints = {**kernel.py_func.__annotations__}
            del hints["return"]
            kinds = map(_numba_type, hints.values())
            kernel.compile(tuple(k.stored[::1] if isinstance(k, _ArrayType) else k for k in kinds))
