"""Things that the user should know, which do not stop the work.

A notice says what was done and goes to the logger `bouton`. A warning says that a result may
mislead, and is a Python warning. The command line prints both on standard error.
"""

import logging
import warnings

logger = logging.getLogger("bouton")


class BoutonWarning(UserWarning):
    """The work went on, but its result may not be what was wanted."""


def notify(message: str) -> None:
    # Python shows this level even where the program has not set up logging.
    logger.warning(message)


def warn(message: str) -> None:
    warnings.warn(message, BoutonWarning, stacklevel=3)
