"""Open a saved model for a command, which may need it to be of a kind that can do a certain job."""

from typing import Any

import bouton
from bouton.core.errors import InputError


def open_model(path: str, method: str, job: str, threads: int | None = None) -> Any:
    model = bouton.load(path)
    if not hasattr(model, method):
        kind = type(model).__name__
        raise InputError(f"{path} holds a {kind}, which cannot {job}. Open it with bouton.load.")
    model.threads = threads
    return model
