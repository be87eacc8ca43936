"""Things that the user should know, which do not stop the work.

A notice says what was done and goes to the logger `bouton`. A warning says that a result may
mislead, and is a Python warning. The command line prints both on standard error.
"""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from bouton.core.tallies import Tally

logger = logging.getLogger("bouton")
_holder: ContextVar[Tally | None] = ContextVar("holder", default=None)


class BoutonWarning(UserWarning):
    """The work went on, but its result may not be what was wanted."""


def notify(message: str) -> None:
    if tally := _holder.get():
        tally.add(notify, message)
    else:  # Python shows this level even where the program has not set up logging.
        logger.warning(message)


def warn(message: str) -> None:
    if tally := _holder.get():
        tally.add(warn, message)
    else:
        warnings.warn(message, BoutonWarning, stacklevel=3)


@contextmanager
def held_back(tally: Tally) -> Iterator[None]:
    """Notices and warnings go into the tally, to be said later."""
    token = _holder.set(tally)
    try:
        yield
    finally:
        _holder.reset(token)
