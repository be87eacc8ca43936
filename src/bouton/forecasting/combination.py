"""Weights for a combination of forecasts (Bates and Granger, 1969)."""

import numpy as np

from bouton.core.arrays import Floats

# The strength of the prior on the weights, by default equal ones, in independent forecasts.
_PRIOR_SIZE = 10.0


def optimal_weights(
    errors: Floats, effective_size: float, ridge: float = 1e-3, prior: Floats | float = 1.0
) -> Floats:
    """Non-negative weights that sum to 1 and minimise the square of errors[method, sample]."""
    from scipy.optimize import nnls  # Slow to import, and a saved forecaster does without.

    moments = np.einsum("ik,jk->ij", errors, errors) / errors.shape[1]
    least = max(moments.diagonal().min(), 1e-10 * moments.diagonal().max(), 1e-300)
    penalty = np.eye(len(errors)) * (_PRIOR_SIZE / effective_size + ridge) / prior
    root = np.linalg.cholesky(moments / least + penalty)
    # Scaling the solution to a sum of 1 solves the problem with that constraint.
    wanted = np.append(np.zeros(len(errors)), 1)
    weights = nnls(np.vstack([root.T, np.ones(len(errors))]), wanted, maxiter=10_000)[0]
    return np.asarray(weights / weights.sum())


def robust_weights(errors: Floats, effective_size: float, delta: float, prior: Floats) -> Floats:
    """For Huber's loss, which grows linearly from `delta` times the mean absolute error on."""
    weights = np.full(len(errors), 1 / len(errors))
    for _ in range(6):
        sizes = np.abs(np.einsum("m,ms->s", weights, errors))
        usual = np.minimum(sizes, np.quantile(sizes, 0.98)).mean() + 1e-100
        reweighted = errors / np.sqrt(np.maximum(sizes, delta * usual))
        # One stretch of time says less of the next than its number of errors suggests.
        weights = optimal_weights(reweighted, effective_size / 2.5, 0.03, prior / prior.mean())
    return weights
