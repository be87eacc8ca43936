"""Decision regions: what a network of two inputs predicts at each point of the plane."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bouton.core.arrays import Floats, Floats32
from bouton.core.errors import InputError
from bouton.network.architecture import INPUT_SCALE
from bouton.network.base import BaseNetwork
from bouton.network.checks import checked_inputs, checked_rows
from bouton.network.inspection.scoring import BINARY_LEVELS

MOST_LINES = 12
_SIDE, _MOST_CELLS = 200, 4_000_000


class Mesh(NamedTuple):
    """A square grid of points."""

    across: Floats
    up: Floats

    @classmethod
    def around(
        cls, low: Floats, high: Floats, margin: float, outputs: int, side: int = _SIDE
    ) -> Self:
        side = min(side, int((_MOST_CELLS / outputs) ** 0.5))
        room = margin * np.where(high > low, high - low, 1.0)
        return cls(*np.linspace(low - room, high + room, side).T)

    def points(self) -> Floats:
        return np.stack(np.meshgrid(*self), axis=-1).reshape(-1, 2)

    def fold(self, values: NDArray[Any]) -> NDArray[Any]:
        """values[point, k] as values[up, across, k]."""
        return values.reshape(len(self.up), len(self.across), -1)


@dataclass(frozen=True)
class DecisionRegions:
    labels: tuple[str, str]
    mesh: Mesh
    outputs: Floats
    """[up][across][output]: each class's probability, or numbers where there are no `classes`."""
    classes: list[str]
    preactivations: Floats32 | None = None
    """[up][across][neuron], of the first layer. Each neuron's line lies where its value is 0."""
    points: Floats | None = None
    y: NDArray[Any] | None = None
    """The points' targets, in the form of `predictions`."""

    @property
    def predictions(self) -> NDArray[Any]:
        """[up][across]: the index of a class, or the first of the numbers."""
        return np.asarray(self.outputs.argmax(axis=-1) if self.classes else self.outputs[..., 0])


def network_regions(
    network: BaseNetwork, x: ArrayLike | None = None, y: ArrayLike | None = None, side: int = _SIDE
) -> DecisionRegions:
    """Around the rows of x, or else the unit square."""
    architecture = network.architecture
    if architecture.sizes[0] != 2:
        raise InputError(f"Decision regions need two inputs, not {architecture.sizes[0]:,}.")
    activation, count = architecture.output, architecture.sizes[-1]
    points = None if x is None else checked_inputs(architecture, x).astype(float)
    seen = np.eye(2) if points is None or not len(points) else points
    mesh = Mesh.around(seen.min(axis=0), seen.max(axis=0), 0.25, count, side)
    inputs = checked_inputs(architecture, mesh.points())
    outputs, classes = network.forward(inputs).astype(float), list[str]()
    targets: Any = None if x is None or y is None else checked_rows(architecture, x, y).targets
    if activation == "softmax" or activation in BINARY_LEVELS:
        low, high = BINARY_LEVELS.get(activation, (0, 1))
        outputs, classes = (outputs - low) / (high - low), list(map(str, range(count)))
        if count == 1:
            outputs, classes = np.hstack([1 - outputs, outputs]), [str(low), str(high)]
            targets = None if targets is None else targets.ravel() > (low + high) / 2
    if targets is not None and targets.ndim == 2:
        targets = targets.argmax(axis=1) if classes else targets[:, 0]
    lines = first_preactivations(network, inputs, mesh)
    labels = "input 1", "input 2"
    return DecisionRegions(labels, mesh, mesh.fold(outputs), classes, lines, points, targets)


def first_preactivations(network: BaseNetwork, inputs: Floats32, mesh: Mesh) -> Floats32 | None:
    """None where the lines would be too many to follow, or the layer sees embeddings or maps."""
    architecture = network.architecture
    if architecture.embeddings or architecture.maps or architecture.sizes[1] > MOST_LINES:
        return None
    scaled = inputs * network.parameters.get(INPUT_SCALE, 1)
    return mesh.fold(scaled @ network.weights[0] - network.thresholds[0])
