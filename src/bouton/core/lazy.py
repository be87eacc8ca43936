"""Put off a slow import, such as Matplotlib's, until it is needed."""

from importlib import import_module
from typing import Any


class LazyModule:
    """Stands for a module, which is imported when one of its names is first read."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)
