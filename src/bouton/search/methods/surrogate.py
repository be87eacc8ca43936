"""A Gaussian process: a guess at the cost everywhere, and how unsure that guess is."""

import math

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Floats

_LEAST_NOISE = 1e-8
_FIT_STEPS = 12


class MaternSurrogate:
    """A Matérn 5/2 process with a length for each gene. Options are either the same or apart."""

    def __init__(self, unordered: NDArray[np.bool_]) -> None:
        self._unordered = unordered
        # Logarithms of each gene's length, then of the noise's variance, with normal priors.
        length = math.log(0.25 * math.sqrt(len(unordered)))
        self._prior = np.append(np.where(unordered, length + 1.0, length), math.log(1e-3))
        self._prior_width = np.append(np.full(len(unordered), 1.0), 3.0)
        self._settings: Floats = self._prior.copy()

    @property
    def lengths(self) -> Floats:
        return np.exp(self._settings[:-1])

    def fit(self, points: Floats, targets: Floats, adapt: bool) -> None:
        """Pass through these points. With `adapt`, first find the lengths that suit them best."""
        if adapt:
            from scipy.optimize import minimize

            gaps = points[:, None] - points
            gaps = np.where(self._unordered, gaps != 0, gaps**2)
            bounds = [(-5.0, 5.0)] * points.shape[1] + [(-18.0, 1.0)]
            self._settings = minimize(
                self._misfit,
                self._settings,
                (gaps, targets),
                "L-BFGS-B",
                jac=True,
                bounds=bounds,
                options={"maxfun": _FIT_STEPS, "ftol": 1e-4},
            ).x
        self._points = points
        self._whitener = _whitener(_matern(self._distances(points)), self._settings[-1])
        self._level, self._weights, self._variance = _solve(self._whitener, targets)

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and deviation of the guess at each point."""
        likeness = _matern(self._distances(points))
        explained = likeness @ self._whitener.T
        unexplained = np.maximum(1 - np.vecdot(explained, explained), 1e-14)
        return self._level + likeness @ self._weights, np.sqrt(self._variance * unexplained)

    def _distances(self, points: Floats) -> Floats:
        """From each point to each fitted one, in lengths, times √5."""
        lengths, ordered = self.lengths, ~self._unordered
        left, right = (points / lengths)[:, ordered], (self._points / lengths)[:, ordered]
        squares = np.vecdot(left, left)[:, None] + np.vecdot(right, right) - 2 * left @ right.T
        for column in np.flatnonzero(self._unordered):
            squares += (points[:, column, None] != self._points[:, column]) / lengths[column] ** 2
        return np.sqrt(5 * np.maximum(squares, 0))  # type: ignore[no-any-return]

    def _misfit(self, settings: Floats, gaps: Floats, targets: Floats) -> tuple[float, Floats]:
        """Minus the log posterior of the settings, and its gradient."""
        sharpness = np.exp(-2 * settings[:-1])
        distances = np.sqrt(5 * (gaps @ sharpness))
        whitener = _whitener(_matern(distances), settings[-1])
        _, weights, variance = _solve(whitener, targets)
        misfit = len(targets) / 2 * math.log(variance) - np.log(whitener.diagonal()).sum()
        by_entry = (whitener.T @ whitener - np.outer(weights, weights) / variance) / 2
        slopes = by_entry * (5 / 3) * (1 + distances) * np.exp(-distances)
        by_length = slopes.ravel() @ gaps.reshape(slopes.size, -1) * sharpness
        gradient = np.append(by_length, by_entry.trace() * math.exp(settings[-1]))
        surprise = (settings - self._prior) / self._prior_width
        return misfit + surprise @ surprise / 2, gradient + surprise / self._prior_width


def _matern(distances: Floats) -> Floats:
    return (1 + distances * (1 + distances / 3)) * np.exp(-distances)


def _whitener(likeness: Floats, log_noise: float) -> Floats:
    """The inverse of the covariance's Cholesky factor."""
    from scipy.linalg.lapack import dtrtri

    likeness.flat[:: len(likeness) + 1] = 1 + math.exp(log_noise) + _LEAST_NOISE
    return dtrtri(np.linalg.cholesky(likeness), lower=1)[0]  # type: ignore[no-any-return]


def _solve(whitener: Floats, targets: Floats) -> tuple[float, Floats, float]:
    """The likeliest constant level, each point's weight, and the likeliest variance."""
    ones, whitened = whitener.sum(axis=1), whitener @ targets
    level = float(ones @ whitened / (ones @ ones))
    whitened -= level * ones
    return level, whitened @ whitener, max(float(whitened @ whitened) / len(targets), 1e-12)
