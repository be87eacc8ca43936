"""The search distribution of CMA-ES, and its update.

This is dd-CMA: active updates with diagonal decoding (Akimoto and Hansen, 2020). The covariance is
step² · scales · correlation · scales. The scales adapt far faster than the correlation can, which
matters most with hundreds of variables.
"""

import math

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.blas import one_thread

_CHANGE_PER_DECOMPOSITION = 0.1


class _LearningRates:
    """For a part of the covariance with `dof` degrees of freedom. The symbols are the paper's."""

    def __init__(self, width: int, dof: float, weights: Floats) -> None:
        size = len(weights)
        mu_eff, mu_neg = _mu_eff(weights[weights > 0]), _mu_eff(weights[weights < 0])
        self.c_1 = 1 / (2 * (dof / width + 1) * (width + 1) ** 0.75 + mu_eff / 2)
        gain = mu_eff + 1 / mu_eff - 2 + size / (2 * size + 10)
        self.c_mu = min(gain * self.c_1, 1 - self.c_1)
        self.c_c = math.sqrt(mu_eff * self.c_1) / 2
        negative = min(1 + self.c_1 / self.c_mu, 1 + 2 * mu_neg / (mu_eff + 2))
        self.weights = self.c_mu * np.where(weights < 0, negative * weights, weights)
        self.total = float(self.weights.sum()) + self.c_1


def _mu_eff(weights: Floats) -> float:
    """The variance-effective selection mass: how many equal weights would average as well."""
    return float(weights.sum() ** 2 / (weights @ weights))


class SearchDistribution:
    def __init__(self, mean: Floats, step: float, size: int, correlated: bool) -> None:
        width = len(mean)
        self.mean, self.step, self.scales = mean, step, np.ones(width)
        self.axis_ratio = 1.0
        """The correlation's longest axis over its shortest."""
        ranks = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
        ranks[np.abs(ranks) < 1e-12] = 0
        self._parents = size // 2
        weights = ranks / np.where(ranks > 0, ranks[ranks > 0].sum(), -ranks[ranks < 0].sum())
        self._weights, mu_eff = weights[: self._parents], _mu_eff(weights[: self._parents])
        self._diagonal = _LearningRates(width, width, weights)
        self._full = _LearningRates(width, width * (width + 1) / 2, weights)
        c_sigma = (mu_eff + 2) / (width + mu_eff + 5)
        damping = 1 + c_sigma + 2 * max(0.0, math.sqrt((mu_eff - 1) / (width + 1)) - 1)
        self._step_rate = c_sigma / damping
        self._expected_norm = math.sqrt(width) * (1 - 1 / (4 * width) + 1 / (21 * width**2))
        # Three evolution paths: for the step, the scales and the correlation.
        rates = np.array([[c_sigma], [self._diagonal.c_c], [self._full.c_c]])
        self._paths, self._decay = np.zeros((3, width)), 1 - rates
        self._gains = np.sqrt(rates * (2 - rates) * mu_eff)
        self._moves = np.empty((3, width))
        self._step_path_variance, self._step_decay = 0.0, (1 - c_sigma) ** 2
        self._root = self._inverse_root = np.eye(width) if correlated else None
        self._pending: list[Floats] = []
        change = self._full.c_mu + self._full.c_1
        self._update_interval = max(1, int(_CHANGE_PER_DECOMPOSITION / change))

    def transform(self, noise: Floats) -> Floats:
        """Points of the distribution, from rows of standard normal noise."""
        shaped = noise if self._root is None else noise.dot(self._root)
        return self.mean + shaped * (self.step * self.scales)

    def update(self, noise: Floats) -> None:
        """Move towards the better rows of `noise`, which come first, and away from the worse."""
        width, parents, moves, paths = len(self.mean), self._parents, self._moves, self._paths
        moves[0] = chosen = self._weights.dot(noise[:parents])
        moves[1:] = move = (chosen if self._root is None else chosen.dot(self._root)) * self.scales
        self.mean = self.mean + self.step * move
        paths *= self._decay
        moves *= self._gains
        paths[0] += moves[0]
        variance = self._step_path_variance = 1 - self._step_decay * (1 - self._step_path_variance)
        squared = float(paths[0].dot(paths[0]))
        excess = math.sqrt(squared) / self._expected_norm - math.sqrt(variance)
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
        diagonal = self._diagonal
        change = diagonal.weights.dot(noise * noise) + diagonal.c_1 * whitened[0] ** 2
        change = (change - diagonal.total) * (0.5 / max(1.0, self.axis_ratio - 1))
        self.scales *= np.exp(np.minimum(change, 1.0))
        if self._root is not None:
            self._pending += [noise, whitened[1:]]
            if len(self._pending) == 2 * self._update_interval:
                with one_thread():
                    self._update_correlation(self._root)

    def clip_deviations(self, low: Floats, high: float) -> None:
        """Keep each gene's deviation within these limits, and make `step` the largest of them."""
        deviations = np.minimum(np.maximum(self.step * self.scales, low), high)
        self.step = float(deviations.max())
        scales = deviations / self.step
        self._paths[1:] *= scales / self.scales
        self.scales = scales

    def _update_correlation(self, root: Floats) -> None:
        """Apply the pending updates to the correlation, whose decomposition is the costly part."""
        full, rows, identity = self._full, np.concatenate(self._pending), np.eye(len(root))
        self._pending = []
        weights = np.concatenate([full.weights, [full.c_1]] * self._update_interval)
        change = (rows.T * weights).dot(rows) - self._update_interval * full.total * identity
        change *= 0.75 / max(-np.linalg.eigvalsh(change)[0], 0.75)  # No axis may vanish.
        covariance = root.dot(identity + change).dot(root)
        deviations = np.sqrt(covariance.diagonal())
        self.scales *= deviations
        variances, axes = np.linalg.eigh(covariance / deviations / deviations[:, None])
        lengths = np.sqrt(np.maximum(variances, 1e-16))
        self.axis_ratio = lengths[-1] / lengths[0]
        self._root, self._inverse_root = (axes * lengths).dot(axes.T), (axes / lengths).dot(axes.T)
