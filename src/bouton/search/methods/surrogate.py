"""The surrogate of Bayesian optimisation: a Gaussian process with a Matérn 5/2 kernel."""

import math

import numpy as np

from bouton.core.arrays import Bools, Floats
from bouton.search.gaussian_process import GaussianProcess

_JITTER = 1e-8
_MAX_FIT_EVALUATIONS = 12


class MaternSurrogate:
    """Each gene has its own length scale (ARD). Categorical genes use the Hamming distance."""

    def __init__(self, categorical: Bools) -> None:
        self._categorical = categorical
        # The hyperparameters are the logarithms of the length scales and of the noise's variance.
        length = math.log(0.25 * math.sqrt(len(categorical)))
        self._prior_mean = np.append(np.where(categorical, length + 1.0, length), math.log(1e-3))
        self._prior_deviation = np.append(np.full(len(categorical), 1.0), 3.0)
        self._theta: Floats = self._prior_mean.copy()

    def fit(self, points: Floats, targets: Floats, refit: bool) -> None:
        """Condition on these points. With `refit`, first find the MAP hyperparameters."""
        if refit:
            from scipy.optimize import minimize

            gaps = points[:, None] - points
            self._theta = minimize(
                self._loss,
                self._theta,
                (np.where(self._categorical, gaps != 0, gaps**2), targets),
                "L-BFGS-B",
                jac=True,
                bounds=[(-5.0, 5.0)] * points.shape[1] + [(-18.0, 1.0)],
                options={"maxfun": _MAX_FIT_EVALUATIONS, "ftol": 1e-4},
            ).x
        self._points = points
        self._process = _posterior(self._distances(points), self._theta[-1], targets)

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The posterior mean and standard deviation at each point."""
        return self._process.predict(_matern(self._distances(points)))

    def _distances(self, points: Floats) -> Floats:
        """From each point to each fitted one, in length scales, times √5."""
        lengths, numeric = np.exp(self._theta[:-1]), ~self._categorical
        left, right = (points / lengths)[:, numeric], (self._points / lengths)[:, numeric]
        squares: Floats = np.vecdot(left, left)[:, None] + np.vecdot(right, right)
        squares -= 2 * left @ right.T
        for column in np.flatnonzero(self._categorical):
            squares += (points[:, column, None] != self._points[:, column]) / lengths[column] ** 2
        return np.asarray(np.sqrt(5 * np.maximum(squares, 0)))

    def _loss(self, theta: Floats, squared_gaps: Floats, targets: Floats) -> tuple[float, Floats]:
        """The negative log posterior of the hyperparameters, and its gradient."""
        precisions = np.exp(-2 * theta[:-1])
        distances = np.sqrt(5 * (squared_gaps @ precisions))
        process = _posterior(distances, theta[-1], targets)
        by_entry = process.loss_gradient()
        slopes = by_entry * (5 / 3) * (1 + distances) * np.exp(-distances)
        by_length = slopes.ravel() @ squared_gaps.reshape(slopes.size, -1) * precisions
        gradient = np.append(by_length, by_entry.trace() * math.exp(theta[-1]))
        z = (theta - self._prior_mean) / self._prior_deviation
        return process.loss() + z @ z / 2, gradient + z / self._prior_deviation


def _matern(distances: Floats) -> Floats:
    return (1 + distances * (1 + distances / 3)) * np.exp(-distances)


def _posterior(distances: Floats, log_noise: float, targets: Floats) -> GaussianProcess:
    gram = _matern(distances)
    np.fill_diagonal(gram, 1 + math.exp(log_noise) + _JITTER)
    return GaussianProcess(gram, targets)
