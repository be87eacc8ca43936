"""Held-out probabilities of two classes in bins, from which any cut-off can be scored."""

import numpy as np

from bouton.core.arrays import Floats32
from bouton.objectives.decisions import GRID
from bouton.objectives.head import Predictions


def to_bins(predictions: Predictions, positive: int) -> Floats32:
    """For each bin of `GRID` that is not empty: its middle, and the weight of each class in it."""
    y, predicted, weights = predictions[:3]
    shares = weights / weights.mean()
    bins = np.searchsorted(GRID[1:-1], predicted[:, positive], side="right")
    # A class that the model lacks is wrong at any cut-off.
    totals = [np.bincount(bins, shares * (y == n), len(GRID) - 1) for n in (-1, 0, 1)]
    binned = np.array([(GRID[:-1] + GRID[1:]) / 2, *totals])
    return binned[:, binned[1:].any(axis=0)].astype(np.float32)


def from_bins(binned: Floats32, positive: int) -> Predictions:
    """A weighted row for each class in each bin."""
    classes, bins = np.nonzero(totals := binned[1:].astype(float))
    middles = binned[0, bins].astype(float)
    predicted = np.column_stack([1 - middles, middles][:: 1 if positive else -1])
    return Predictions(classes.astype(float) - 1, predicted, totals[classes, bins])
