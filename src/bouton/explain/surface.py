"""The error over two weights, and the path that training takes across it."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bouton.core.arrays import Floats, Floats32
from bouton.core.checks import require_memory, whole
from bouton.core.errors import InputError, listed
from bouton.explain.names import Part, find_part
from bouton.network.checks import checked_rows
from bouton.network.network import Network

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIDE, _MOST_PARAMETERS = 41, 100_000
# Training goes an epoch at a time here, and these need to see the run as a whole.
_OF_WHOLE_RUNS = {"schedule", "warmup", "fade", "patience", "keep_best", "seconds"}

Parameters = Mapping[str, Floats32]


@dataclass(frozen=True)
class Surface:
    parts: tuple[Part, Part]
    """A link stands for its weight, and a neuron for its threshold."""
    across: Floats
    up: Floats
    errors: Floats
    """[up][across]: the mean squared error, with all other weights as training left them."""
    path: Floats
    """The two values at the start, and after each epoch."""
    network: Network
    """The trained copy."""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from bouton.report import plots

        return plots.surface(self, ax)

    def _repr_html_(self) -> str:
        from bouton.report import notebook

        return notebook.surface(self)


def error_surface(
    network: Network,
    x: ArrayLike,
    y: ArrayLike,
    weights: Sequence[str] | None = None,
    epochs: int = 100,
    **settings: Any,
) -> Surface:
    """Train a copy of the network, and map the error around the path of two weights.

    Args:
        weights: Two links such as "0:1-1:1", or neurons such as "1:1" for their thresholds. By
            default, the two that training moves furthest.
        **settings: As for `Network.train`.
    """
    architecture = network.architecture
    if architecture.parameter_count > _MOST_PARAMETERS:
        raise InputError(
            f"An error surface is for networks of up to {_MOST_PARAMETERS:,} parameters, and this "
            f"one has {architecture.parameter_count:,}."
        )
    if unfit := sorted(_OF_WHOLE_RUNS & set(settings)):
        raise InputError(f"A path is trained an epoch at a time, so leave out {listed(unfit)}.")
    parts = None if weights is None else _two_parts(weights, network)
    size = 4 * architecture.parameter_count * whole("epochs", epochs)
    require_memory(size, f"A path of {epochs:,} epochs", "Use fewer epochs.")
    rows, pupil = checked_rows(architecture, x, y), copy.deepcopy(network)
    targets, stations = np.asarray(rows.targets), [pupil.parameters]
    for _ in range(epochs):
        stopped_by = pupil.train(rows.inputs, targets, epochs=1, **settings).stopped_by
        stations.append(pupil.parameters)
        if stopped_by != "epochs":
            break
    parts = parts or _furthest_moved(stations[0], stations[-1])
    places = [_place(part) for part in parts]
    path = np.array([[sign * at[name][i] for name, i, sign in places] for at in stations], float)

    if targets.ndim == 1:
        targets = targets[:, None] == np.arange(architecture.sizes[-1])
    room = 0.35 * np.maximum(np.ptp(path, axis=0), max(np.ptp(path, axis=0).max() / 2, 0.1))
    across, up = np.linspace(path.min(axis=0) - room, path.max(axis=0) + room, _SIDE).T
    errors, parameters = np.empty((_SIDE, _SIDE)), pupil.parameters
    for row, column in np.ndindex(errors.shape):
        for (name, index, sign), value in zip(places, (across[column], up[row]), strict=True):
            parameters[name][index] = sign * value
        outputs = Network.from_parameters(architecture, parameters, seed=0).forward(rows.inputs)
        errors[row, column] = np.mean(np.square(outputs - targets, dtype=float))
    return Surface(parts, across, up, errors, path, pupil)


def _two_parts(names: Sequence[str], network: Network) -> tuple[Part, Part]:
    listing = [names] if isinstance(names, str) else names
    parts = [find_part(name, network.architecture) for name in listing]
    if len(parts) != 2 or parts[0] == parts[1] or not all(part.layer for part in parts):
        raise InputError(f"weights needs two different links or thresholds, not {names!r}.")
    return parts[0], parts[1]


def _place(part: Part) -> tuple[str, tuple[int, ...], int]:
    """The parameter, the index into it, and the sign: a threshold is a bias with the other."""
    if part.source is None:
        return f"biases.{part.layer}", (part.neuron,), -1
    return f"weights.{part.layer}", (part.source, part.neuron), 1


def _furthest_moved(first: Parameters, last: Parameters) -> tuple[Part, Part]:
    moves = [
        (-abs(float(change)), Part(int(name.split(".")[1]), *index[::-1]))
        for name in first
        if name.startswith(("weights", "biases"))
        for index, change in np.ndenumerate(last[name] - first[name])
    ]
    moves.sort(key=lambda move: move[0])
    return moves[0][1], moves[1][1]
