"""Score altered copies of networks on rows that are checked and encoded once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bouton.core.arrays import Floats32
from bouton.network.architecture import Architecture
from bouton.network.base import BaseNetwork
from bouton.network.checks import checked_rows
from bouton.network.kernels.activations import ACTIVATIONS
from bouton.network.sources import Block

AnyNetwork = TypeVar("AnyNetwork", bound=BaseNetwork)

# The outputs that stand for no and for yes.
BINARY_LEVELS = {
    name: row.bounds for name, row in ACTIVATIONS.items() if row.bounds and name != "softmax"
}


@dataclass(frozen=True)
class Scorer(Generic[AnyNetwork]):
    networks: Sequence[AnyNetwork]
    inputs: NDArray[Any]
    """What `score` takes of each row: its inputs, or its number."""
    y: NDArray[Any]
    metric: str
    """"accuracy" or "rmse"."""
    score: Callable[[Sequence[AnyNetwork], NDArray[Any], NDArray[Any]], float]
    """Of any networks in place of these, on any of the rows."""
    baseline: Callable[[NDArray[Any], NDArray[Any]], float]
    """The score of a constant prediction, on any of the rows."""

    def intact_score(self) -> float:
        return self.score(self.networks, self.inputs, self.y)


def network_scorer(network: AnyNetwork, x: ArrayLike, y: ArrayLike) -> Scorer[AnyNetwork]:
    """By accuracy where the targets are classes or are all binary, and otherwise by RMSE."""
    rows, output = checked_rows(network.architecture, x, y), network.architecture.output
    targets = np.asarray(rows.targets)
    is_binary = output in BINARY_LEVELS and np.isin(targets, BINARY_LEVELS[output]).all()
    if not is_binary and output != "softmax":
        return Scorer([network], rows.inputs, targets, "rmse", _rmse, _rmse_of_mean)

    def labels(outputs: Floats32) -> NDArray[Any]:
        if is_binary:
            return np.asarray(outputs > np.mean(BINARY_LEVELS[output]))
        return (outputs if outputs.ndim == 1 else outputs.argmax(axis=1))[:, None]

    def accuracy(networks: Sequence[BaseNetwork], inputs: Floats32, y: NDArray[Any]) -> float:
        return float((labels(networks[0].forward(inputs)) == y).all(axis=1).mean())

    return Scorer([network], rows.inputs, labels(targets), "accuracy", accuracy, _majority_share)


def _rmse(networks: Sequence[BaseNetwork], inputs: Floats32, y: Floats32) -> float:
    return float(np.sqrt(np.mean((networks[0].forward(inputs) - y) ** 2, dtype=float)))


def _rmse_of_mean(inputs: Floats32, y: Floats32) -> float:
    return float(np.sqrt(y.var(axis=0, dtype=float).mean()))


def _majority_share(inputs: Floats32, y: NDArray[Any]) -> float:
    return float(np.unique(y, axis=0, return_counts=True)[1].max() / len(y))


def target_outputs(architecture: Architecture, rows: Block) -> Floats32:
    """The rows' targets, with class indices one-hot encoded."""
    targets = np.asarray(rows.targets)
    if targets.ndim == 1:
        targets = targets[:, None] == np.arange(architecture.sizes[-1])
    return targets.astype(np.float32, copy=False)
