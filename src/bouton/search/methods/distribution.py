"""The normal distribution that an evolution strategy draws from, and how it learns.

This is CMA-ES with active updates and diagonal decoding (Akimoto and Hansen, 2020). The covariance
is step² · scales · correlation · scales. The scales learn far faster than the correlation can,
which matters most with hundreds of variables.
"""

import math

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.blas import one_thread

_CHANGE_PER_DECOMPOSITION = 0.1


class _Learner:
    """The learning rates and weights for a part of the covariance with `freedoms` entries."""

    def __init__(self, width: int, freedoms: float, weights: Floats) -> None:
        good, bad, size = _mass(weights[weights > 0]), _mass(weights[weights < 0]), len(weights)
        self.path_rate = 1 / (2 * (freedoms / width + 1) * (width + 1) ** 0.75 + good / 2)
        gain = good + 1 / good - 2 + size / (2 * size + 10)
        self.rate = min(gain * self.path_rate, 1 - self.path_rate)
        self.fading = math.sqrt(good * self.path_rate) / 2
        unlearning = min(1 + self.path_rate / self.rate, 1 + 2 * bad / (good + 2))
        self.weights = self.rate * np.where(weights < 0, unlearning * weights, weights)
        self.total = float(self.weights.sum()) + self.path_rate


def _mass(weights: Floats) -> float:
    """How many equal weights would average as well."""
    return float(weights.sum() ** 2 / (weights @ weights))


class Distribution:
    def __init__(self, mean: Floats, step: float, size: int, correlated: bool) -> None:
        width = len(mean)
        self.mean, self.step, self.scales = mean, step, np.ones(width)
        self.elongation = 1.0
        """The correlation's longest axis over its shortest."""
        ranks = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
        ranks[np.abs(ranks) < 1e-12] = 0
        self._parents = size // 2
        weights = ranks / np.where(ranks > 0, ranks[ranks > 0].sum(), -ranks[ranks < 0].sum())
        self._weights, mass = weights[: self._parents], _mass(weights[: self._parents])
        self._scaling = _Learner(width, width, weights)
        self._shaping = _Learner(width, width * (width + 1) / 2, weights)
        step_fading = (mass + 2) / (width + mass + 5)
        damping = 1 + step_fading + 2 * max(0.0, math.sqrt((mass - 1) / (width + 1)) - 1)
        self._step_rate = step_fading / damping
        self._usual_length = math.sqrt(width) * (1 - 1 / (4 * width) + 1 / (21 * width**2))
        # Three fading sums of the mean's moves: for the step, the scales and the correlation.
        fading = np.array([[step_fading], [self._scaling.fading], [self._shaping.fading]])
        self._paths, self._kept = np.zeros((3, width)), 1 - fading
        self._added = np.sqrt(fading * (2 - fading) * mass)
        self._moves = np.empty((3, width))
        self._step_path_variance, self._step_kept = 0.0, (1 - step_fading) ** 2
        self._root = self._inverse_root = np.eye(width) if correlated else None
        self._lessons: list[Floats] = []
        rates = self._shaping.rate + self._shaping.path_rate
        self._lessons_wanted = max(1, int(_CHANGE_PER_DECOMPOSITION / rates))

    def place(self, noise: Floats) -> Floats:
        """Points of the distribution, from rows of standard normal noise."""
        shaped = noise if self._root is None else noise.dot(self._root)
        return self.mean + shaped * (self.step * self.scales)

    def learn(self, noise: Floats) -> None:
        """Move towards the better rows of `noise`, which come first, and away from the worse."""
        width, parents, moves, paths = len(self.mean), self._parents, self._moves, self._paths
        moves[0] = chosen = self._weights.dot(noise[:parents])
        moves[1:] = move = (chosen if self._root is None else chosen.dot(self._root)) * self.scales
        self.mean = self.mean + self.step * move
        paths *= self._kept
        moves *= self._added
        paths[0] += moves[0]
        variance = self._step_path_variance = 1 - self._step_kept * (1 - self._step_path_variance)
        squared = float(paths[0].dot(paths[0]))
        excess = math.sqrt(squared) / self._usual_length - math.sqrt(variance)
        self.step *= math.exp(min(self._step_rate * excess, 1.0))
        # While the step is far too short, a long path says nothing of the shape.
        if squared / variance / width < 2 + 4 / (width + 1):
            paths[1:] += moves[1:]
        whitened = paths[1:] / self.scales
        if self._inverse_root is not None:
            whitened = whitened.dot(self._inverse_root)
        # The worse rows count by direction alone, or one far outlier could undo a variance.
        worse = noise[parents:]
        worse *= np.sqrt(width / np.vecdot(worse, worse))[:, None]
        scaling = self._scaling
        change = scaling.weights.dot(noise * noise) + scaling.path_rate * whitened[0] ** 2
        change = (change - scaling.total) * (0.5 / max(1.0, self.elongation - 1))
        self.scales *= np.exp(np.minimum(change, 1.0))
        if self._root is not None:
            self._lessons += [noise, whitened[1:]]
            if len(self._lessons) == 2 * self._lessons_wanted:
                with one_thread():
                    self._reshape(self._root)

    def confine(self, least: Floats, most: float) -> None:
        """Keep each gene's deviation within these limits, and make `step` the largest of them."""
        deviations = np.minimum(np.maximum(self.step * self.scales, least), most)
        self.step = float(deviations.max())
        scales = deviations / self.step
        self._paths[1:] *= scales / self.scales
        self.scales = scales

    def _reshape(self, root: Floats) -> None:
        """Apply the gathered lessons to the correlation, whose decomposition is the costly part."""
        shaping, rows, identity = self._shaping, np.concatenate(self._lessons), np.eye(len(root))
        self._lessons = []
        weights = np.concatenate([shaping.weights, [shaping.path_rate]] * self._lessons_wanted)
        change = (rows.T * weights).dot(rows) - self._lessons_wanted * shaping.total * identity
        change *= 0.75 / max(-np.linalg.eigvalsh(change)[0], 0.75)  # No axis may vanish.
        covariance = root.dot(identity + change).dot(root)
        deviations = np.sqrt(covariance.diagonal())
        self.scales *= deviations
        variances, axes = np.linalg.eigh(covariance / deviations / deviations[:, None])
        lengths = np.sqrt(np.maximum(variances, 1e-16))
        self.elongation = lengths[-1] / lengths[0]
        self._root, self._inverse_root = (axes * lengths).dot(axes.T), (axes / lengths).dot(axes.T)
