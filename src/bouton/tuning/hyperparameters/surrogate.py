"""The surrogate of `tune`: a Gaussian process on the log of a trial's error over the default's.

It is conditioned on that being 0 at the default, and its noise depends on each trial's folds.
"""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.blas import one_thread
from bouton.ensemble.options import FOLDS
from bouton.search.gaussian_process import GaussianProcess
from bouton.tuning.hyperparameters.space import DEFAULT, HYPERPARAMETERS, Config

FoldErrors = Mapping[int, float]

_MAX_TRIALS = 200
_LENGTH_SCALE = 2.0  # In steps of a grid.
# The standard deviations of the signal and of one fold's noise: a grid, and the prior's median.
_SCALES = list(product((0.01, 0.02, 0.04, 0.08, 0.16), (0.004, 0.008, 0.016, 0.032, 0.064)))
_PRIOR_SCALES = 0.04, 0.016
# Log ratios above this are compressed, so that a few failures do not drown small differences.
_SOFT_LIMIT = 0.05


class TrialSurrogate:
    def __init__(self, errors: Mapping[Config, FoldErrors]) -> None:
        ratios = {c: log_ratio(own, errors[DEFAULT]) for c, own in errors.items() if c != DEFAULT}
        kept = sorted(ratios, key=ratios.__getitem__)[:_MAX_TRIALS]
        self._x = x = np.array(kept, float).reshape(len(kept), len(DEFAULT))
        y = np.array([ratios[config] for config in kept])
        y = np.where(y > 0, _SOFT_LIMIT * np.arcsinh(np.minimum(y, 1) / _SOFT_LIMIT), y)
        folds = np.array([[fold in errors[c] for fold in range(FOLDS)] for c in kept], float)
        fold_weights = folds.reshape(-1, FOLDS) / folds.sum(axis=-1, keepdims=True)
        # Trials that were compared with the same folds of the default share its noise.
        noise_covariance = fold_weights @ fold_weights.T
        noise_covariance += np.diag(noise_covariance.diagonal())
        kernel, prior_mean = _kernel(x, x), _prior_mean(x)

        def posterior(signal: float, noise: float) -> GaussianProcess:
            gram = kernel + (noise / signal) ** 2 * noise_covariance
            return GaussianProcess(gram, y - signal * prior_mean, mean=0.0, variance=signal**2)

        def loss(scales: tuple[float, float]) -> float:
            z = np.log(np.divide(scales, _PRIOR_SCALES))
            return posterior(*scales).loss() + float(z @ z) / 2

        with one_thread():
            self._signal, noise = min(_SCALES, key=loss)
            self._process = posterior(self._signal, noise)

    def predict(self, configs: Sequence[Config]) -> tuple[Floats, Floats]:
        """The posterior mean and standard deviation of each one's log ratio."""
        x = np.array(configs, float)
        prior_variance = 2 - 2 * _rbf(x, np.zeros_like(x[:1])).ravel()
        with one_thread():
            mean, deviation = self._process.predict(_kernel(x, self._x), prior_variance)
        return self._signal * _prior_mean(x) + mean, deviation


def log_ratio(own: FoldErrors, default: FoldErrors) -> float:
    """The mean over a trial's folds of the logarithm of its error over the default's."""
    tiny = 1e-9  # A fold's error may be 0.
    return float(np.mean([np.log((own[fold] + tiny) / (default[fold] + tiny)) for fold in own]))


def _prior_mean(x: Floats) -> Floats:
    down, up = np.transpose([each.prior_slopes for each in HYPERPARAMETERS.values()])
    return np.asarray((np.where(x < 0, down, up) * np.abs(x) ** 1.5).sum(axis=1))


def _rbf(left: Floats, right: Floats) -> Floats:
    """The mean of an additive RBF kernel, for main effects, and a joint one, for interactions."""
    gaps = ((left[:, None] - right) / _LENGTH_SCALE) ** 2 / 2
    return np.asarray((np.exp(-gaps).mean(axis=2) + np.exp(-gaps.sum(axis=2) / 2)) / 2)


def _kernel(left: Floats, right: Floats) -> Floats:
    """The covariance of differences from the default."""
    origin = np.zeros((1, left.shape[1]))
    return _rbf(left, right) - _rbf(left, origin) - _rbf(origin, right) + 1
