"""Wait for a file that another program holds, as virus scanners and Excel do on Windows."""

import sys
from collections.abc import Callable
from pathlib import Path
from time import sleep
from typing import BinaryIO, TypeVar

Result = TypeVar("Result")

# Five seconds in all. Other systems have no such locks, so there a refusal is final.
PAUSES = [0.01 * 2**step for step in range(9)] if sys.platform == "win32" else []


def retry_if_locked(action: Callable[[], Result]) -> Result:
    """Retry with exponential backoff. Windows reports a lock as a lack of permission."""
    for pause in PAUSES:
        try:
            return action()
        except PermissionError:
            sleep(pause)
    return action()


def open_with_retries(path: Path) -> BinaryIO:
    return retry_if_locked(lambda: path.open("rb"))
