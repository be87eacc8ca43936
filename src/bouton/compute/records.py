"""Records that Python and the kernels share by reference.

A kernel hands dozens of values down through many small calls. As a tuple they would be copied at
each call, which is slow to run and slower to compile. A `Record` travels as one pointer.

Inside a kernel an array field is flat, has `len` and takes one index, which may not be negative.
Signed integers of any width read as 64 bits, so that each routine is compiled only once.
"""

import array
import operator
import struct
from collections.abc import Sequence
from typing import Any, ClassVar, NoReturn, Self, cast, get_args, get_origin

import numpy as np
from llvmlite import ir
from numba import config, extending, from_dtype, types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate

_WORD = ir.IntType(64)
# Bytes left empty after a record, so that two threads' records never share a cache line.
_PADDING = 128


class _ArrayType(types.Type):  # type: ignore[misc]
    def __init__(self, stored: Any) -> None:
        self.stored = stored
        self.read = types.int64 if stored in types.signed_domain else stored
        super().__init__(f"Flat[{stored}]")


class _RecordType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, kinds: dict[str, Any]) -> None:
        self.fields: dict[str, tuple[int, Any]] = {}
        self.words = 0
        for field, kind in kinds.items():
            self.fields[field] = self.words, kind
            self.words += 2 if isinstance(kind, _ArrayType) else 1  # An array has a length too.
        super().__init__(f"Record[{name}]")


class Record(array.array):  # type: ignore[type-arg]
    """A subclass annotates its fields, and keeps alive what they point to.

    A field is an `int`, a `float`, an `np.float32`, a typed NumPy array, another record, or a
    `Sequence` of records. Kernels may write numbers and the items of arrays.

    It is an `array` of bytes because Numba caches the type of such a buffer by its class, which
    halves the cost of a call.
    """

    _numba_type_: ClassVar[_RecordType]

    def __init_subclass__(cls) -> None:
        kinds = {name: _numba_type(hint) for name, hint in cls.__annotations__.items()}
        cls._numba_type_ = _RecordType(f"{cls.__module__}.{cls.__name__}", kinds)
        for name, (at, kind) in cls._numba_type_.fields.items():
            is_number = isinstance(kind, types.Number)
            setattr(cls, name, _number(at, kind) if is_number else _pointer(name, at, kind))

    def __new__(cls, **values: Any) -> Self:
        return cast(Self, super().__new__(cls, "B", bytes(8 * cls._numba_type_.words + _PADDING)))

    def __init__(self, **values: Any) -> None:
        """Numbers that are not given start at zero, and arrays empty."""
        self._held: dict[str, tuple[Any, Any]] = {}
        self._set(values)

    def copy_with(self, **values: Any) -> Self:
        """A shallow copy, with these fields changed."""
        copy = type(self)()
        copy[:], copy._held = self, self._held.copy()
        copy._set(values)
        return copy

    def _set(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            getattr(type(self), name).fset(self, value)

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise TypeError("A record holds addresses, which would mean nothing in a copy.")

    __deepcopy__ = __reduce_ex__


def _numba_type(hint: Any) -> Any:
    if get_origin(hint) is Sequence:
        return _ArrayType(_numba_type(get_args(hint)[0]))
    if hasattr(hint, "_fields"):  # A named tuple.
        return types.NamedTuple([*map(_numba_type, hint.__annotations__.values())], hint)
    if get_args(hint):  # An array's item type is innermost.
        while get_args(hint):
            hint = get_args(hint)[-1]
        return _ArrayType(from_dtype(np.dtype(hint)))
    return hint._numba_type_ if issubclass(hint, Record) else from_dtype(np.dtype(hint))


def _number(at: int, kind: Any) -> property:
    layout, offset = struct.Struct(np.dtype(kind.name).char), 8 * at
    convert = int if kind == types.int64 else float
    return property(
        lambda record: layout.unpack_from(record, offset)[0],
        lambda record, value: layout.pack_into(record, offset, convert(value)),
    )


def _pointer(name: str, at: int, kind: Any) -> property:
    is_record = isinstance(kind, _RecordType)
    has_records = not is_record and isinstance(kind.stored, _RecordType)
    dtype = np.dtype(np.int64 if is_record or has_records else kind.stored.name)

    def write(record: Record, value: Any) -> None:
        items = np.array([item.buffer_info()[0] for item in value], dtype) if has_records else value
        if is_record:
            struct.pack_into("P", record, 8 * at, value.buffer_info()[0])
        elif items.dtype == dtype and items.flags.c_contiguous:
            struct.pack_into("Pq", record, 8 * at, items.ctypes.data, items.size)
        else:
            raise TypeError(f"{name} must be a contiguous array of {dtype}")
        record._held[name] = tuple(value) if has_records else value, items

    return property(lambda record: record._held[name][0], write)


@extending.register_model(_RecordType)
class _RecordModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _RecordType) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@extending.register_model(_ArrayType)
class _ArrayModel(extending.models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _ArrayType) -> None:
        members = [("data", types.CPointer(kind.stored)), ("size", types.int64)]
        super().__init__(manager, kind, members)


def _unbox(_kind: _RecordType, value: Any, caller: Any) -> Any:
    builder, view = caller.builder, caller.pyapi.alloca_buffer()
    caller.pyapi.get_buffer(value, view)
    address = builder.load(builder.bitcast(view, _WORD.as_pointer().as_pointer()))  # Py_buffer.buf
    caller.pyapi.release_buffer(view)
    return extending.NativeValue(address)


class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _RecordType

    def generic_resolve(self, record: _RecordType, name: str) -> Any:
        return record.fields.get(name, (0, None))[1]


def _field(context: Any, builder: Any, record: _RecordType, address: Any, name: str) -> Any:
    at, kind = record.fields[name]
    held = context.get_value_type(kind)
    return builder.bitcast(builder.gep(address, [_WORD(at)]), held.as_pointer())


def _read_field(context: Any, builder: Any, record: _RecordType, address: Any, name: str) -> Any:
    return builder.load(_field(context, builder, record, address, name))


def _write_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    record, given = signature.args
    value = context.cast(builder, values[1], given, record.fields[name][1])
    builder.store(value, _field(context, builder, record, values[0], name))


def _item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    index = context.cast(builder, values[1], signature.args[1], types.int64)
    if config.BOUNDSCHECK:
        outside = builder.icmp_unsigned(">=", index, builder.extract_value(values[0], 1))
        with cgutils.if_unlikely(builder, outside):
            context.call_conv.return_user_exc(builder, IndexError, ("outside a record's array",))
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


extending.typeof_impl.register(Record)(lambda record, _context: record._numba_type_)
extending.unbox(_RecordType)(_unbox)
extending.infer_getattr(_Fields)
lower_getattr_generic(_RecordType)(_read_field)
lower_setattr_generic(_RecordType)(_write_field)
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


def entry_point(kernel: Any) -> int:
    """The address of a kernel's machine code, for `call_kernel`."""
    precompile(kernel)
    (compiled,) = kernel.overloads.values()
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
