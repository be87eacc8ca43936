"""What the trials so far say of any settings. Each trial is noisy, but its neighbours tell too.

A Gaussian process models the logarithm of the error over the default's. Unlike that of
`minimize`, it knows how many folds stand behind each trial, and starts out trusting the default.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.blas import one_thread
from bouton.ensemble.folds import FOLDS
from bouton.search.gaussian_process import GaussianProcess
from bouton.tuning.hyperparameters.space import HARMS, Rungs

Errors = Mapping[int, float]
"""A root mean squared error for each fold that was trained."""

_MOST_TRIALS = 200
_LENGTH = 2.0  # In rungs.
_EFFECTS = 0.01, 0.02, 0.04, 0.08, 0.16
_NOISES = 0.004, 0.008, 0.016, 0.032, 0.064
# Beyond this, worse is just bad: a few failures must not drown the small differences.
_BAD = 0.05


class Beliefs:
    def __init__(self, trials: Mapping[Rungs, Errors], default: Rungs) -> None:
        ratios = {r: log_ratio(own, trials[default]) for r, own in trials.items() if r != default}
        kept = sorted(ratios, key=ratios.__getitem__)[:_MOST_TRIALS]
        self._points = points = np.array(kept, float).reshape(len(kept), len(default))
        seen = np.array([ratios[rungs] for rungs in kept])
        seen = np.where(seen > 0, _BAD * np.arcsinh(np.minimum(seen, 1) / _BAD), seen)
        harms = _harms(points)
        folds = np.array([[fold in trials[r] for fold in range(FOLDS)] for r in kept], float)
        shares = folds.reshape(-1, FOLDS) / folds.sum(axis=-1, keepdims=True)
        # Trials that were set against the same folds of the default share its luck.
        luck = shares @ shares.T
        luck += np.diag(luck.diagonal())
        likeness = _likeness(points, points)

        def posterior(effect: float, noise: float) -> GaussianProcess:
            gram = likeness + (noise / effect) ** 2 * luck
            return GaussianProcess(gram, seen - effect * harms, mean=0.0, variance=effect**2)

        def loss(scales: tuple[float, float]) -> float:
            z = np.log(np.divide(scales, (0.04, 0.016)))
            return posterior(*scales).loss() + float(z @ z) / 2

        with one_thread():
            self._effect, noise = min(product(_EFFECTS, _NOISES), key=loss)
            self._process = posterior(self._effect, noise)

    def about(self, settings: Sequence[Rungs]) -> tuple[Floats, Floats]:
        """The mean and the deviation of each one's log ratio. The default's are both 0."""
        points = np.array(settings, float)
        own = 2 - 2 * _closeness(points, np.zeros_like(points[:1])).ravel()
        with one_thread():
            mean, deviation = self._process.predict(_likeness(points, self._points), own)
        return self._effect * _harms(points) + mean, deviation


def log_ratio(own: Errors, default: Errors) -> float:
    """The mean over a trial's folds of the logarithm of its error over the default's."""
    tiny = 1e-9  # A fold may be answered without fault.
    return float(np.mean([np.log((own[fold] + tiny) / (default[fold] + tiny)) for fold in own]))


def _harms(points: Floats) -> Any:
    down, up = np.transpose(HARMS)
    return (np.where(points < 0, down, up) * np.abs(points) ** 1.5).sum(axis=1)


def _closeness(left: Floats, right: Floats) -> Any:
    """Half of what settings do is the sum of what each does alone, and half is joint."""
    gaps = ((left[:, None] - right) / _LENGTH) ** 2 / 2
    return (np.exp(-gaps).mean(axis=2) + np.exp(-gaps.sum(axis=2) / 2)) / 2


def _likeness(left: Floats, right: Floats) -> Any:
    """The covariance of differences from the default."""
    origin = np.zeros((1, left.shape[1]))
    return _closeness(left, right) - _closeness(left, origin) - _closeness(origin, right) + 1
