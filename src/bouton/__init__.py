"""Neural networks for tables, trained fast on the processor you already have."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bouton.core.errors import InputError as InputError
    from bouton.core.errors import Interrupted as Interrupted
    from bouton.files.table import read_table as read_table
    from bouton.network.network import Network as Network

# Names load on first use, so that a program pays only for the libraries that it needs.
_HOMES = {
    "InputError": "core.errors",
    "Interrupted": "core.errors",
    "Network": "network.network",
    "read_table": "files.table",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bouton' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"bouton.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
