"""Start to compile the kernels that every network's training needs, before the data is read."""

from bouton.compute.ahead import compile_in_background
from bouton.compute.memory import all_finite
from bouton.compute.random import shuffle
from bouton.network.kernels.loops import infer, train


def compile_ahead(threads: int | None) -> bool:
    """Whether the cache lacks them."""
    return compile_in_background([train, infer, shuffle, all_finite], threads)
