"""What a network or a model of two inputs answers at every point of the plane."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bouton.core.arrays import Floats, Floats32
from bouton.core.errors import InputError
from bouton.explain.members import image_shape, output_names
from bouton.model.model import Model
from bouton.network.checks import checked_inputs, checked_rows
from bouton.network.network import Network
from bouton.preprocessing.table import Taken

MOST_LINES = 12
_SIDE, _MOST_CELLS = 200, 4_000_000


@dataclass(frozen=True)
class Regions:
    axes: tuple[str, str]
    across: Floats
    up: Floats
    answers: NDArray[Any]
    """[up][across]: the index of a class, or an amount where there are no `classes`."""
    classes: list[str]
    certainty: Floats | None = None
    """[up][across]: by how much the likeliest class leads the next, from 0 to 1."""
    sums: Floats32 | None = None
    """[up][across][neuron]: the first layer's sums less thresholds. Each neuron's line is at 0."""
    points: Floats | None = None
    truth: NDArray[Any] | None = None
    """Of the points, in the form of `answers`."""


def network_regions(
    network: Network, x: ArrayLike | None = None, y: ArrayLike | None = None
) -> Regions:
    """Around the rows of x, or else the unit square. Of several amounts, it shows the first."""
    architecture = network.architecture
    if architecture.sizes[0] != 2:
        raise InputError(f"Decision regions need two inputs, not {architecture.sizes[0]:,}.")
    points = None if x is None else checked_inputs(architecture, x).astype(float)
    seen = np.eye(2) if points is None or not len(points) else points
    across, up, plane = _plane(seen.min(axis=0), seen.max(axis=0), architecture.sizes[-1], 0.25)
    inputs = checked_inputs(architecture, plane)
    outputs = network.forward(inputs).astype(float)
    truth: Any = None if x is None or y is None else checked_rows(architecture, x, y).targets
    kind, count = architecture.output, architecture.sizes[-1]
    low = -1 if kind in ("tanh", "sign") else 0
    classes = [str(number) for number in range(count)]
    if kind in ("linear", "relu", "silu"):
        classes, truth = [], None if truth is None else truth[:, 0]
    elif count == 1:
        yes = (outputs - low) / (1 - low)
        classes, outputs = [str(low), "1"], np.hstack([1 - yes, yes])
        truth = None if truth is None else truth.ravel() > (low + 1) / 2
    else:
        outputs = (outputs - low) / (1 - low)
        truth = truth if truth is None or truth.ndim == 1 else truth.argmax(axis=1)
    regions = _regions(("input 1", "input 2"), across, up, outputs, classes)
    return replace(regions, sums=_first_sums(network, inputs), points=points, truth=truth)


def is_planar(model: Model) -> bool:
    """Whether the model learned one target from exactly two columns of numbers."""
    columns = () if image_shape(model) else model.intake.encoding.columns
    return [column.kind for column in columns] == ["number"] * 2 and len(model.target.names) == 1


def model_regions(model: Model, taken: Taken | None = None) -> Regions:
    """Over the range of the training rows, with the `taken` rows as points."""
    if not is_planar(model):
        raise InputError("Decision regions need a model of two columns of numbers and one target.")
    encoding, ensemble = model.intake.encoding, model.ensemble
    low, high = np.array([(column.low, column.high) for column in encoding.columns]).T
    across, up, plane = _plane(low, high, model.target.outputs, 0.05)
    inputs = encoding.inputs(plane.T)
    estimates = ensemble.readout.estimates(ensemble.mean_sums(inputs))
    if cutoff := model.target.cutoff:  # So weighed, the two classes draw level at the cut-off.
        estimates = estimates / (1 - cutoff, cutoff)
        estimates /= estimates.sum(axis=1, keepdims=True)
    classes = output_names(model) if model.task == "classification" else []
    first, second = (column.name for column in encoding.columns)
    regions = _regions((first, second), across, up, estimates, classes)
    if len(ensemble.networks) == 1:
        regions = replace(regions, sums=_first_sums(ensemble.networks[0], inputs))
    if taken is None:
        return regions
    frame = taken.table.frame
    truth = model.target.truth(frame).ravel() if model.target.names[0] in frame.columns else None
    return replace(regions, points=encoding.cells(frame).T, truth=truth)


def _plane(low: Floats, high: Floats, outputs: int, margin: float) -> tuple[Floats, Floats, Floats]:
    side = min(_SIDE, int((_MOST_CELLS / outputs) ** 0.5))
    room = margin * np.where(high > low, high - low, 1.0)
    across, up = np.linspace(low - room, high + room, side).T
    return across, up, np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)


def _regions(
    axes: tuple[str, str], across: Floats, up: Floats, outputs: Floats, classes: list[str]
) -> Regions:
    outputs = outputs.reshape(len(up), len(across), -1)
    if not classes:
        return Regions(axes, across, up, outputs[..., 0], classes)
    leaders = np.partition(outputs, -2)
    lead = leaders[..., -1] - leaders[..., -2]
    return Regions(axes, across, up, outputs.argmax(axis=-1), classes, lead)


def _first_sums(network: Network, inputs: Floats32) -> Floats32 | None:
    """None where the lines would be too many to follow, or the layer does not see the inputs."""
    architecture = network.architecture
    if architecture.embeddings or architecture.sizes[1] > MOST_LINES:
        return None
    scaled = inputs * network.parameters.get("gains.0", 1)
    side = round(len(inputs) ** 0.5)
    return np.asarray(scaled @ network.weights[0] - network.thresholds[0]).reshape(side, side, -1)
