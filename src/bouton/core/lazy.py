"""Put off a slow import, such as Matplotlib's, until it is needed."""

from importlib import import_module
from threading import RLock
from types import ModuleType
from typing import Any

# Python lets a thread into one part of a package that another is still initialising, and
# scikit-learn then fails as if its imports were circular.
_ONE_AT_A_TIME = RLock()


class LazyModule:
    """Stands for a module, which is imported when one of its names is first read, on any thread."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._module: ModuleType | None = None

    def __getattr__(self, attribute: str) -> Any:
        if self._module is None:
            with _ONE_AT_A_TIME:
                self._module = import_module(self._name)
        return getattr(self._module, attribute)
