"""How long work tells whoever waits for it how far it has come."""

from collections.abc import Callable
from typing import TypeAlias

# Called now and then, on the caller's thread, with the share that is done: from 0 to 1.
Progress: TypeAlias = Callable[[float], None]


def subrange(progress: Progress | None, start: float, end: float) -> Progress | None:
    """For a stage of the work, which fills this part of the whole."""
    return (lambda done: progress(start + done * (end - start))) if progress else None
