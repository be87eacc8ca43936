"""Judge by blocks of time. Neighbouring rows of a log are alike, so they are no separate proof."""

import numpy as np

from bouton.core.arrays import Floats, Ints


def time_blocks(steps: Ints, horizon: int, most: int = 25) -> Ints:
    """A block for each step: about equally full, and if possible longer than a few horizons."""
    moments, places = np.unique(steps, return_inverse=True)
    count = min(int(np.clip(len(moments) // (4 * horizon), 5, most)), len(moments))
    return np.asarray(places * count // len(moments))


def standard_error(values: Floats, blocks: Ints) -> float:
    """Of the values' mean."""
    if (count := len(np.unique(blocks))) < 2:
        return np.inf
    totals = np.bincount(blocks, values - values.mean())
    return float(np.sqrt(np.sum(totals**2) * count / (count - 1)) / len(values))
