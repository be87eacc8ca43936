"""Pickles that outlive a change of layout. They name `restore`, so this module must never move."""

from importlib import import_module
from typing import Any


class PickledByName:
    """For a public class, whose `__getstate__` gives plain data and other such objects alone.

    The pickle holds the class's name in `bouton`, and not the path of its module.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self)
        # A user's subclass has no name in `bouton`.
        is_public = kind.__module__.startswith("bouton.") and kind.__name__ in dir(_package())
        return restore, (kind.__name__ if is_public else kind,), self.__getstate__()


def restore(kind: str | type) -> Any:
    """An empty instance, which pickle then gives its state."""
    return object.__new__(getattr(_package(), kind) if isinstance(kind, str) else kind)


def _package() -> Any:
    return import_module("bouton")
