"""Early stopping: track the best epoch, and keep weights to go back to."""

import math

import numpy as np

from bouton.core.arrays import Floats32


class EarlyStopping:
    """The weights kept are the best epoch's, or the last safe ones in case training diverges."""

    def __init__(self, parameters: Floats32, patience: int | None, in_bf16: bool) -> None:
        """`in_bf16` keeps only the upper half of each number, in half the memory."""
        self._patience, self._in_bf16 = patience or math.inf, in_bf16
        self._kept = self._view(parameters).copy()
        self.kept_epoch, self.best_epoch, self.best_cost = 0, 0, math.inf

    def _view(self, parameters: Floats32) -> np.ndarray:
        return parameters.view(np.uint16)[1::2] if self._in_bf16 else parameters

    def record(self, epoch: int, cost: float) -> None:
        if cost < self.best_cost:
            self.best_epoch, self.best_cost = epoch, cost

    def should_stop(self, epoch: int) -> bool:
        return epoch - self.best_epoch >= self._patience

    def keep(self, parameters: Floats32, epoch: int) -> None:
        self._kept[:], self.kept_epoch = self._view(parameters), epoch

    def restore(self, into: Floats32) -> Floats32:
        if self._in_bf16:
            into[:] = 0
        self._view(into)[:] = self._kept
        return into
