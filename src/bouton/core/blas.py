"""Keep small matrix work on one thread.

BLAS threads spin while they wait for each other. On a busy machine that makes the factoring of a
small matrix many times slower than one thread alone.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

# The limit holds for the whole process, so two searches must not set and restore it crosswise.
_turn = threading.Lock()


@cache
def _libraries(with_scipy: bool) -> ThreadpoolController:
    """The loaded libraries. Finding them is slow, and SciPy brings one more."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    with _turn, _libraries("scipy.linalg" in sys.modules).limit(limits=1):
        yield
