"""`load`: open whatever was saved, by the file's kind."""

import sys
from importlib import import_module
from typing import Any

from bouton.core.errors import InputError
from bouton.files.atomic import PathLike
from bouton.files.model_file import read_model_file

# A file chooses among these classes, and can name no other code.
_KINDS = {
    "network": ("bouton.network.network", "Network"),
    "forecaster": ("bouton.forecasting.forecaster", "Forecaster"),
    "image model": ("bouton.model.model", "Model"),
    "photo model": ("bouton.model.model", "Model"),
    "map": ("bouton.maps.map", "Map"),
    "hopfield": ("bouton.network.hopfield", "Hopfield"),
    "table model": ("bouton.model.model", "Model"),
}


def load(path: PathLike) -> Any:
    """The model or network that `save` wrote to this file."""
    try:
        saved = read_model_file(path)
        if saved.kind == "checkpoint":
            raise InputError(f"{path} is a checkpoint. Run its training again, to get the model.")
        if saved.kind not in _KINDS:
            raise InputError(f"{path} holds a {saved.kind!r}. Install a newer bouton to open it.")
        module, name = _KINDS[saved.kind]
        return getattr(import_module(module), name).from_saved(saved)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a model as bouton writes them ({error!r}).") from error


def is_instance(loaded: object, *classes: str) -> bool:
    """`isinstance` for these of bouton's classes, without importing those that are not in use."""
    return any(
        isinstance(loaded, getattr(sys.modules[module], name))
        for module, name in _KINDS.values()
        if name in classes and module in sys.modules
    )
