"""Everything that training changes. From equal states, runs continue with the same bits."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bouton.core.arrays import Floats32
from bouton.network.architecture import Architecture


@dataclass
class TrainState:
    architecture: Architecture
    buffers: Floats32
    """Three rows of one layout: the parameters, and the optimiser's first and second moments."""
    key: int
    """With the position, this fixes every shuffle and dropout mask."""
    epoch: int = 0
    row: int = 0
    epoch_rows: int = 0
    """The length of the epoch that `row` lies in."""
    calming: tuple[float, ...] = ()
    """The last run's learning rate, and the factor of its exponential decay."""
    calmed: float = 1.0
    """That factor to the power of the epochs so far."""
    optimizer: str | None = None
    step: int = 0
    momentum_power: float = 1.0
    variance_power: float = 1.0

    @property
    def parameters(self) -> Floats32:
        return np.asarray(self.buffers[0])

    def reset_optimizer(self, optimizer: str | None = None) -> None:
        if self.optimizer is not None:
            self.buffers[1:] = 0
        self.optimizer, self.step, self.momentum_power, self.variance_power = optimizer, 0, 1.0, 1.0

    # The buffers' layout depends on the processor, so a pickle holds plain arrays.
    def __getstate__(self) -> dict[str, Any]:
        used = self.buffers[: 3 if self.optimizer else 1]
        return vars(self) | {
            "architecture": self.architecture.to_json(),
            "buffers": [self.architecture.unpack(buffer) for buffer in used],
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, architecture=Architecture.from_json(saved["architecture"]))
        self.buffers = self.architecture.pack(*saved["buffers"])


class WeightsSnapshot(NamedTuple):
    step: int
    epoch: float
    parameters: dict[str, Floats32]
    row: Floats32 | None = None
    """The inputs of the row that was trained on last."""
