"""Find kernels, and compile them ahead of their first call."""

import pkgutil
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

from numba.extending import is_jitted

from bouton.compute.background import QUEUE
from bouton.compute.cache import is_writable
from bouton.compute.records import precompile
from bouton.compute.threads import thread_count


def kernels_in(package: str) -> list[Any]:
    found = pkgutil.iter_modules(import_module(package).__path__, f"{package}.")
    values = (value for module in found for value in vars(import_module(module.name)).values())
    return list(dict.fromkeys(filter(is_jitted, values)))


def compile_in_background(kernels: Sequence[Any], threads: int | None) -> bool:
    """Give the other cores those that the cache lacks, and say whether there are any.

    Their annotations must be exact, as for `precompile`.
    """
    missing = [kernel for kernel in kernels if not kernel.signatures and kernel._cache.is_empty()]
    if missing and is_writable():
        QUEUE.add(
            {k._cache.name: partial(precompile, k) for k in missing}, thread_count(threads) - 1
        )
    return bool(missing)
