"""The weights to go back to: the best so far, or the last ones before training diverged."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Floats32


class Kept:
    """A `rough` copy holds the upper half of each number, its bfloat16, in half the memory."""

    def __init__(self, parameters: Floats32, rough: bool) -> None:
        self._rough = rough
        self._copy = self._part(parameters).copy()

    def _part(self, parameters: Floats32) -> NDArray[Any]:
        return parameters.view(np.uint16)[1::2] if self._rough else parameters

    def take(self, parameters: Floats32) -> None:
        self._copy[:] = self._part(parameters)

    def restore(self, parameters: Floats32) -> Floats32:
        if self._rough:
            parameters[:] = 0
        self._part(parameters)[:] = self._copy
        return parameters
