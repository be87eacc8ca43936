"""Contiguous blocks of time, which are nearly independent where neighbouring rows are not."""

import numpy as np

from bouton.core.arrays import Floats, Ints


def time_blocks(steps: Ints, horizon: int, limit: int = 25) -> Ints:
    """Each step's block. Blocks are about equally full and, if possible, a few horizons long."""
    distinct, ranks = np.unique(steps, return_inverse=True)
    count = min(int(np.clip(len(distinct) // (4 * horizon), 5, limit)), len(distinct))
    return np.asarray(ranks * count // len(distinct))


def clustered_standard_error(values: Floats, steps: Ints, horizon: int) -> float:
    """Of the mean of autocorrelated values, with blocks of time as the clusters."""
    blocks = time_blocks(steps, horizon)
    if (count := blocks.max() + 1) < 2:
        return np.inf
    totals = np.bincount(blocks, values - values.mean())
    return float(np.sqrt(np.sum(totals**2) * count / (count - 1)) / len(values))
