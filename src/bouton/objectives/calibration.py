"""Calibration: a bias for amounts, and for classes temperature scaling (Guo et al., 2017)."""

from dataclasses import replace

import numpy as np

from bouton.core.arrays import Floats, Floats32
from bouton.objectives.head import OutputHead
from bouton.objectives.metrics import residuals_of

# One parameter needs no more logits than this.
_MOST_LOGITS = 500_000


def calibrate(
    head: OutputHead,
    logits: Floats32 | Floats,
    y: Floats,
    weights: Floats,
    exposure: Floats | None = None,
) -> OutputHead:
    """The head with the bias that these held-out rows show, or the temperature that gives them
    the lowest log loss. With an exposure, `y` and `weights` are those of `as_rates`.
    """
    if head.objective.numeric:
        exposure = np.ones(len(y)) if exposure is None else exposure
        bias = head.objective.bias(logits.astype(float), head.ideal(y), weights, exposure)
        return replace(head, bias=bias)
    sample = slice(None, None, 1 + logits.size // _MOST_LOGITS)
    logits, y, weights = logits[sample], y[sample], weights[sample, None]
    centred = (logits - head.prior) * weights / weights.mean()
    # The loss is convex in 1 / temperature, so bisection on the sign of its slope finds the
    # minimum. A pull towards 1, worth about one row, keeps a faultless fold from making it certain.
    low, high = -3.0, 3.0
    for _ in range(12):
        middle = (low + high) / 2
        residuals = residuals_of(replace(head, temperature=np.exp(middle)).predict(logits), y)
        is_overconfident = np.sum(residuals * centred) + np.expm1(-middle) > 0
        low, high = (middle, high) if is_overconfident else (low, middle)
    return replace(head, temperature=float(np.exp((low + high) / 2)))
