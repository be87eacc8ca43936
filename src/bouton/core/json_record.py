"""Dataclasses as plain data, and back. The type hints choose the classes; the data never does."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Self, get_args, get_origin


class JsonRecord:
    """For a dataclass. It becomes a dict, any tuple in it a list, and any record its `to_json`.

    A field whose key in saved files is not its name has the hint `Annotated[type, "key"]`, and one
    that is not saved has the key "".
    """

    def to_json(self) -> dict[str, Any]:
        kind: type = type(self)
        return {key: _write(getattr(self, name)) for name, key, _ in _layout(kind)}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        # A field that an older file lacks takes its default.
        kind: type = cls
        return cls(**{name: read(saved[key]) for name, key, read in _layout(kind) if key in saved})


@cache
def _layout(kind: Any) -> list[tuple[str, str, Callable[[Any], Any]]]:
    """Each field's name, key and reader."""
    layout = []
    for field in fields(kind):
        is_renamed = get_origin(field.type) is Annotated
        hint, key = get_args(field.type) if is_renamed else (field.type, field.name)
        if key:
            layout.append((field.name, key, _reader(hint)))
    return layout


def _write(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_write, value))
    if isinstance(value, dict):
        return {key: _write(item) for key, item in value.items()}
    return value.to_json() if hasattr(value, "to_json") else value


def _reader(hint: Any) -> Callable[[Any], Any]:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is UnionType and parts[1:] == (NoneType,):
        read = _reader(parts[0])
        return lambda saved: None if saved is None else read(saved)
    if origin in (list, tuple):
        read = _reader(parts[0])
        return lambda saved: origin(map(read, saved))
    if origin in (dict, Mapping):
        read = _reader(parts[1])
        return lambda saved: {key: read(item) for key, item in saved.items()}
    if hasattr(hint, "_fields"):  # A named tuple.
        return lambda saved: hint(*saved)
    return getattr(hint, "from_json", lambda saved: saved)
