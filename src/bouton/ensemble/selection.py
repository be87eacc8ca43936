"""Ensemble selection: weigh the candidates by their out-of-fold loss.

The weights are convex, as in Caruana et al. (2004), but found by gradient. A penalty on their
divergence from the prior weights is worth a few rows, so it holds them back on small tables only.
"""

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.blas import one_thread
from bouton.objectives.head import OutputHead

# In nats, for each nat of divergence.
_SHRINKAGE = 2.0
# A candidate with less weight than this is not worth its time and space.
_LEAST_WEIGHT = 0.02
_MOST_LOGITS = 100_000


def select_weights(
    head: OutputHead, logits: Floats, y: Floats, weights: Floats, prior: Floats
) -> Floats:
    """From logits[candidate, row, output]. The weights sum to 1, and many are 0."""
    sample = slice(None, None, 1 + logits[0].size // _MOST_LOGITS)
    logits, targets = logits[:, sample] - head.prior, head.ideal(y[sample])
    weights = weights[sample] / weights.mean()
    with one_thread():
        found = _minimize(head, logits, targets, weights, prior / prior.sum())
    found[found < min(_LEAST_WEIGHT, found.max())] = 0
    return np.asarray(found / found.sum())


def _minimize(
    head: OutputHead, logits: Floats, targets: Floats, weights: Floats, prior: Floats
) -> Floats:
    from scipy.optimize import minimize
    from scipy.special import log_softmax, softmax

    objective, flat = head.objective, logits.reshape(len(logits), -1)

    def loss(point: Floats) -> tuple[float, Floats]:
        # Probabilities are calibrated afterwards, so their temperature is free here too.
        logs, sharpness = log_softmax(point[:-1]), 1.0 if objective.numeric else np.exp(point[-1])
        shares, divergence = np.exp(logs), logs - np.log(prior)
        mixed = sharpness * (shares @ flat)
        value, slopes = objective.summed_loss(
            head.prior + mixed.reshape(targets.shape), targets, weights
        )
        if objective.numeric:  # The log-likelihood, at the best variance.
            value, rows = value + 1e-12, weights.sum()
            value, slopes = rows / 2 * np.log(value), slopes * rows / 2 / value
        by_share = sharpness * (flat @ slopes.ravel()) + _SHRINKAGE * divergence
        by_sharpness = (not objective.numeric) * (mixed @ slopes.ravel()) + 5 * point[-1]
        value += _SHRINKAGE * shares @ divergence + 2.5 * point[-1] ** 2
        return value, np.append(shares * (by_share - shares @ by_share), by_sharpness)

    start, options = np.append(np.log(prior), 0.0), {"maxiter": 40, "gtol": 0.01, "ftol": 1e-7}
    # With bounds, the first step would be as long as the gradient, and saturate the softmax.
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
    return np.asarray(softmax(found.x[:-1]))
