"""Everything that training changes, in one record. Given the same, a run goes on the same way."""

from dataclasses import dataclass, field, fields
from typing import Any

from bouton.compute.memory import Floats
from bouton.network.architecture import Architecture


@dataclass
class State:
    architecture: Architecture
    parameters: Floats
    key: int
    """With the position, this fixes every shuffle and dropout mask."""
    epoch: int = 0
    row: int = 0
    calmed: float = 1.0
    """The product of the calming rates so far."""
    optimizer: str | None = None
    step: int = 0
    momentum_power: float = 1.0
    variance_power: float = 1.0
    moments: dict[str, Floats] = field(default_factory=dict)
    """The optimiser's "velocity" and "variance", laid out as the parameters are."""

    def reset_optimizer(self, optimizer: str | None = None) -> None:
        self.optimizer, self.moments = optimizer, {}
        self.step, self.momentum_power, self.variance_power = 0, 1.0, 1.0

    # The buffers' layout depends on the processor, so a pickle holds plain arrays.
    def __getstate__(self) -> dict[str, Any]:
        unpack = self.architecture.unpack
        return {item.name: getattr(self, item.name) for item in fields(self)} | {
            "architecture": tuple(getattr(self.architecture, f.name) for f in fields(Architecture)),
            "parameters": unpack(self.parameters),
            "moments": {name: unpack(buffer) for name, buffer in self.moments.items()},
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, architecture=Architecture(*saved["architecture"]))
        pack = self.architecture.pack
        self.parameters = pack(saved["parameters"])
        self.moments = {name: pack(arrays) for name, arrays in saved["moments"].items()}
