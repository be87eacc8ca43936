"""Gaussian-process regression (Rasmussen and Williams, 2006), and expected improvement.

The surrogates of `minimize` and `tune` each bring their own kernel and noise. scikit-learn's
regressor takes no correlated noise, and is several times slower at these sizes.
"""

import math

import numpy as np

from bouton.core.arrays import Floats


class GaussianProcess:
    """The posterior, given targets whose covariance is `variance` times `gram`, noise included.

    A constant `mean` or a `variance` that is not given is estimated by maximum likelihood.
    """

    def __init__(
        self,
        gram: Floats,
        targets: Floats,
        mean: float | None = None,
        variance: float | None = None,
    ) -> None:
        from scipy.linalg.lapack import dtrtri

        # The inverse of the Cholesky factor. LAPACK refuses an empty matrix.
        self._whitener = dtrtri(np.linalg.cholesky(gram), lower=1)[0] if len(gram) else gram
        ones, whitened = self._whitener.sum(axis=1), self._whitener @ targets
        self._mean = float(ones @ whitened / (ones @ ones)) if mean is None else mean
        whitened -= self._mean * ones
        self._weights, self._squares = whitened @ self._whitener, float(whitened @ whitened)
        self._variance = variance or max(self._squares / len(targets), 1e-12)

    def predict(self, cross: Floats, own: Floats | float = 1.0) -> tuple[Floats, Floats]:
        """Means and deviations, from each point's kernel with the data and with itself."""
        explained = cross @ self._whitener.T
        unexplained = np.maximum(own - np.vecdot(explained, explained), 1e-14)
        return self._mean + cross @ self._weights, np.sqrt(self._variance * unexplained)

    def loss(self) -> float:
        """The negative log marginal likelihood, up to a constant."""
        fit = self._squares / self._variance + len(self._weights) * (math.log(self._variance) - 1)
        return float(fit / 2 - np.log(self._whitener.diagonal()).sum())

    def loss_gradient(self) -> Floats:
        """By each entry of `gram`."""
        outer = np.outer(self._weights, self._weights) / self._variance
        return np.asarray((self._whitener.T @ self._whitener - outer) / 2)


def log_expected_improvement(mean: Floats, deviation: Floats, best: float) -> Floats:
    """Up to a constant. The logarithm ranks even hopeless candidates (Ament et al., 2023)."""
    from scipy.special import erfcx

    z = np.clip((best - mean) / deviation, -1e3, 25)
    over_density: Floats = 1 + z * math.sqrt(math.pi / 2) * erfcx(-z / math.sqrt(2))
    return np.log(deviation * over_density) - z**2 / 2
