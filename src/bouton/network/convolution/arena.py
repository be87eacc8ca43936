"""The arrays behind the records of a network's convolutional part, which hold bare addresses."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bouton.compute.memory import address, aligned_zeros, round_up
from bouton.compute.processor import CACHE_LINE

# Buffers are cut from arrays of this many words, which NumPy puts on huge pages where it can.
_BLOCK_SIZE = 2**22


class Arena:
    """It keeps each array alive, and finds it again by its address."""

    def __init__(self) -> None:
        self._held: dict[int, NDArray[Any]] = {}
        self._free = aligned_zeros(0)

    def __getitem__(self, at: int) -> NDArray[Any]:
        return self._held[at]

    def hold(self, array: NDArray[Any]) -> int:
        self._held[address(array)] = array
        return address(array)

    def zeros(self, *shape: int) -> int:
        size = round_up(math.prod(shape), CACHE_LINE)
        if size > len(self._free):
            self._free = aligned_zeros(max(size, _BLOCK_SIZE))
        zeros, self._free = self._free[:size], self._free[size:]
        return self.hold(zeros)

    def table(self, integers: ArrayLike) -> int:
        return self.hold(np.array(integers, np.int32).ravel())
