"""The residuals of an amount, actual less predicted: their histogram, and their spread."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bouton.core.json_record import JsonRecord
from bouton.evaluation.binning import FEWEST_ROWS, pooled, quantile_bins
from bouton.evaluation.segments import Comparison

LEVELS = 0.1, 0.25, 0.5, 0.75, 0.9
_BINS, _BARS, _ROWS_A_BIN, _TAIL = 10, 40, 3 * FEWEST_ROWS, 0.01


@dataclass(frozen=True)
class Residuals(JsonRecord):
    of: str
    predicted: list[float]
    """The mean prediction in each quantile bin of the predictions."""
    quantiles: list[list[float]]
    """In each bin, the 10th, 25th, 50th, 75th and 90th percentile."""
    edges: list[float]
    shares: list[float]
    """Of the rows between two edges. The farthest 1% on each side are in none."""

    @classmethod
    def measured(cls, compared: Comparison) -> Self | None:
        """None of too few rows, or of no error."""
        predicted, weights = compared.estimates, compared.weights
        residuals = compared.y - predicted
        bins = quantile_bins(predicted, weights, _BINS, _ROWS_A_BIN)
        low, high = map(_rounded, np.quantile(residuals, [_TAIL, 1 - _TAIL]))
        if bins.min() < 0 or low == high:
            return None
        quantiles = (
            np.quantile(residuals[own], LEVELS, weights=weights[own], method="inverted_cdf")
            for own in bins == np.arange(bins.max() + 1)[:, None]
        )
        edges = np.linspace(low, high, min(_BARS, int(len(bins) ** 0.5)) + 1)
        inside = (residuals >= low) & (residuals < high)
        bars = np.searchsorted(edges, residuals[inside], "right") - 1
        pools = np.maximum.accumulate(np.maximum(pooled(bars, weights[inside], len(edges) - 1), 0))
        return cls(
            compared.of,
            (np.bincount(bins, weights * predicted) / np.bincount(bins, weights)).tolist(),
            [list(map(_rounded, own)) for own in quantiles],
            edges[np.r_[True, np.diff(pools) > 0, True]].tolist(),
            (np.bincount(pools[bars], weights[inside], pools[-1] + 1) / weights.sum()).tolist(),
        )


def _rounded(quantile: float) -> float:
    """So that it is no row's own residual."""
    return float(f"{quantile:.2g}")
