"""Judge by blocks of time. Neighbouring rows of a log are alike, so they are no separate proof."""

import numpy as np

from bouton.forecasting.clock import Steps
from bouton.models.target import Reals


def time_blocks(steps: Steps, horizon: int, most: int = 25) -> Steps:
    """A block for each step: about equally full, and if possible longer than a few horizons."""
    moments, places = np.unique(steps, return_inverse=True)
    count = min(int(np.clip(len(moments) // (4 * horizon), 5, most)), len(moments))
    return np.asarray(places * count // len(moments))


def standard_error(values: Reals, blocks: Steps) -> float:
    """Of the values' mean."""
    if (count := len(np.unique(blocks))) < 2:
        return np.inf
    totals = np.bincount(blocks, values - values.mean())
    return float(np.sqrt(np.sum(totals**2) * count / (count - 1)) / len(values))
