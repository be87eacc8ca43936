"""Open a saved model for a command, which may need it to be of a kind that can do a certain job."""

from collections.abc import Sequence
from typing import Any

from bouton.core.errors import InputError
from bouton.loading import is_instance, load


def open_model(path: str, classes: Sequence[str], job: str, threads: int | None = None) -> Any:
    model = load(path)
    if not is_instance(model, *classes):
        kind = type(model).__name__
        raise InputError(f"{path} holds a {kind}, which cannot {job}. Open it with bouton.load.")
    model.threads = threads
    return model


def decide_by(model: Any, cutoff: float | None, costs: str | None) -> None:
    """For this command alone. A cut-off overrules the one that the costs would choose."""
    for name, value in ("costs", costs), ("cutoff", cutoff):
        if value is None:
            continue
        if not is_instance(model, "Model"):
            kind = type(model).__name__
            raise InputError(f"--{name} is for a model of two classes, not a {kind}.")
        setattr(model, name, value)
