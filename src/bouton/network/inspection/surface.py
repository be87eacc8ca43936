"""The error surface (loss landscape) over two weights, and the path of training across it."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bouton.core.arrays import Floats, Floats32
from bouton.core.checks import require_memory, whole
from bouton.core.errors import InputError, listed
from bouton.core.recording import snapshot_limit, thinned
from bouton.display.animation import Animated, Animation
from bouton.display.page import Picture, notebook_view
from bouton.network.base import BaseNetwork
from bouton.network.checks import checked_rows
from bouton.network.inspection.names import NetworkPart, find_part
from bouton.network.inspection.scoring import target_outputs
from bouton.network.training import TrainableNetwork

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIDE, _MOST_PARAMETERS = 41, 100_000
# The path is trained an epoch a call, and these settings span a whole run.
_WHOLE_RUN_SETTINGS = {"schedule", "warmup", "fade", "patience", "keep_best", "seconds", "callback"}

Parameters = Mapping[str, Floats32]


@dataclass(frozen=True)
class Surface(Animated):
    parts: tuple[NetworkPart, NetworkPart]
    """A link stands for its weight, and a neuron for its threshold."""
    across: Floats
    up: Floats
    errors: Floats
    """[up][across]: the mean squared error, with all other weights as training left them."""
    path: Floats
    """The two values at the start, and after each epoch."""
    network: BaseNetwork
    """The trained copy."""
    epoch_errors: Mapping[int, float] = field(repr=False)
    """The mean squared error after some of the epochs: those that an animation shows."""

    @property
    def recording(self) -> Self:  # type: ignore[override]
        return self

    @property
    def labels(self) -> list[str]:
        return [f"{'threshold' if p.source is None else 'weight'} {p}" for p in self.parts]

    def animation(self) -> Animation:
        from bouton.network.plots.descent import descent

        return descent(self.across, self.up, self.errors, self.path, self.labels, self.epoch_errors)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from bouton.network.plots.curves import error_contours

        return error_contours(self.across, self.up, self.errors, self.path, self.labels, ax)

    def _repr_html_(self) -> str:
        return notebook_view(surface_picture(self))


def surface_picture(surface: Surface) -> Picture:
    caption = "Training walks downhill, from dark to light; other weights are held where it ended."
    return Picture("Error surface", caption, surface.plot)


def error_surface(
    network: TrainableNetwork,
    x: ArrayLike,
    y: ArrayLike,
    weights: Sequence[str] | None = None,
    epochs: int = 100,
    record: bool | int = True,
    **settings: Any,
) -> Surface:
    """Train a copy of the network, and map the error around the path of two weights.

    Args:
        weights: Two links such as "0:1-1:1", or neurons such as "1:1" for their thresholds. By
            default, the two that training moves furthest.
        record: At most so many frames for `animate`. The path itself is always kept.
        **settings: As for `Network.train`.
    """
    architecture = network.architecture
    if architecture.maps:
        raise InputError("An error surface is for networks with no Conv or Pool.")
    if architecture.parameter_count > _MOST_PARAMETERS:
        raise InputError(
            f"An error surface is for networks of up to {_MOST_PARAMETERS:,} parameters, and this "
            f"one has {architecture.parameter_count:,}."
        )
    if unfit := sorted(_WHOLE_RUN_SETTINGS & set(settings)):
        raise InputError(f"A path is trained an epoch at a time, so leave out {listed(unfit)}.")
    parts = None if weights is None else _two_parts(weights, network)
    frames = snapshot_limit(record or True)
    size = 4 * architecture.parameter_count * whole("epochs", epochs)
    require_memory(size, f"A path of {epochs:,} epochs", "Use fewer epochs.")
    rows, trained = checked_rows(architecture, x, y), copy.deepcopy(network)
    targets, snapshots = np.asarray(rows.targets), [trained.parameters]
    for _ in range(epochs):
        stopped_by = trained.train(rows.inputs, targets, epochs=1, **settings).stopped_by
        snapshots.append(trained.parameters)
        if stopped_by != "epochs":
            break
    parts = parts or _furthest_moved(snapshots[0], snapshots[-1])
    places = [_place(part) for part in parts]
    path = np.array([[sign * at[name][i] for name, i, sign in places] for at in snapshots], float)

    targets = target_outputs(architecture, rows)

    def error_at(parameters: Parameters) -> float:
        outputs = network.from_parameters(architecture, parameters, seed=0).forward(rows.inputs)
        return float(np.mean(np.square(outputs - targets, dtype=float)))

    room = 0.35 * np.maximum(np.ptp(path, axis=0), max(np.ptp(path, axis=0).max() / 2, 0.1))
    across, up = np.linspace(path.min(axis=0) - room, path.max(axis=0) + room, _SIDE).T
    errors, parameters = np.empty((_SIDE, _SIDE)), trained.parameters
    for row, column in np.ndindex(errors.shape):
        for (name, index, sign), value in zip(places, (across[column], up[row]), strict=True):
            parameters[name][index] = sign * value
        errors[row, column] = error_at(parameters)
    shown = {epoch: error_at(snapshots[epoch]) for epoch in thinned(len(path), frames)}
    return Surface(parts, across, up, errors, path, trained, shown)


def _two_parts(names: Sequence[str], network: BaseNetwork) -> tuple[NetworkPart, NetworkPart]:
    listing = [names] if isinstance(names, str) else names
    parts = [find_part(name, network.architecture) for name in listing]
    if len(parts) != 2 or parts[0] == parts[1] or not all(part.layer for part in parts):
        raise InputError(f"weights needs two different links or thresholds, not {names!r}.")
    return parts[0], parts[1]


def _place(part: NetworkPart) -> tuple[str, tuple[int, ...], int]:
    """The parameter, the index into it, and the sign: a threshold is a negated bias."""
    if part.source is None:
        return f"biases.{part.layer}", (part.neuron,), -1
    return f"weights.{part.layer}", (part.source, part.neuron), 1


def _furthest_moved(first: Parameters, last: Parameters) -> tuple[NetworkPart, NetworkPart]:
    moves = [
        (-abs(float(change)), NetworkPart(int(name.split(".")[1]), *index[::-1]))
        for name in first
        if name.startswith(("weights", "biases"))
        for index, change in np.ndenumerate(last[name] - first[name])
    ]
    moves.sort(key=lambda move: move[0])
    return moves[0][1], moves[1][1]
