"""A Gaussian process by random Fourier features (Rahimi and Recht, 2007), which hold no rows.

Its kernel is linear plus squared-exponential, with a length scale for each feature.
"""

from typing import Self

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.lazy import LazyModule
from bouton.ensemble.members.base import MemberContext
from bouton.ensemble.members.features import centred
from bouton.ensemble.members.linear import LinearMember
from bouton.ensemble.members.stepwise import Examples, StepwisePlan
from bouton.search.gaussian_process import GaussianProcess

_optimize = LazyModule("scipy.optimize")
_MOST_FEATURES, _MOST_OUTPUTS = 60, 12
_COSINES = 200
# The length scales are fitted on a sample, as the cost grows with the cube of its rows.
_SCALE_ROWS = 150


class KernelMember(LinearMember):
    # The prior decides only on a few dozen rows, where this family is usually the best.
    family, prior_weight = "kernel", 4.0

    @classmethod
    def propose(cls, context: MemberContext) -> list[list[Self]]:
        most_rows = context.options.preset.kernel_rows  # On more, networks learn all that it can.
        width, outputs = context.plain_width, context.head.outputs
        if context.rows > most_rows or width > _MOST_FEATURES or outputs > _MOST_OUTPUTS:
            return []
        return [cls._round(context, context.rows * 2, {}, for_trees=False)]

    def _frequencies(self, plan: StepwisePlan, train: Examples) -> tuple[Floats, Floats]:
        x, y = train.features[:_SCALE_ROWS].astype(float), centred(train.targets[:_SCALE_ROWS])
        relevance, linear = _fit_kernel(x, y[:, y.var(axis=0).argmax()])
        rng, count = np.random.default_rng(plan.seed), x.shape[1]
        # A cosine and a sine for each frequency: the pair's prior is the same everywhere.
        drawn = rng.standard_normal((_COSINES // 2, count)) * relevance**0.5
        frequencies, phases = drawn.repeat(2, axis=0), np.tile([0, np.pi / 2], len(drawn))
        scales = np.append(np.full(count, linear**0.5), np.full(_COSINES, (2 / _COSINES) ** 0.5))
        return np.column_stack([frequencies, phases]), 3 * scales


def _fit_kernel(x: Floats, y: Floats) -> tuple[Floats, float]:
    """Inverse squared length scales, and the linear part's weight, by the marginal likelihood."""
    x, y = x - x.mean(axis=0), y / (y.std() or 1)
    spread = max(float(x.var(axis=0).sum()), 1e-9)
    # Log-normal priors, which matter on few rows: the relevances, the linear part and the noise.
    usual = np.log([*[0.5 / spread] * x.shape[1], 0.3 / spread, 0.1])
    precision = np.append(np.full(x.shape[1], 0.4), [0.2, 0.1])
    products = x @ x.T

    def loss(logs: Floats) -> tuple[float, Floats]:
        relevance, (linear, noise) = np.exp(logs[:-2]), np.exp(logs[-2:])
        scaled = x * relevance**0.5
        norms = np.vecdot(scaled, scaled) / 2
        smooth = np.exp(scaled @ scaled.T - norms - norms[:, None])
        process = GaussianProcess(smooth + linear * products + noise * np.eye(len(x)), y)
        by_gram = process.loss_gradient()
        by_smooth = by_gram * smooth
        by_scale = np.sum(scaled * (by_smooth @ scaled), axis=0) - by_smooth.sum(axis=1) @ scaled**2
        gradient = np.append(
            by_scale, [linear * np.sum(by_gram * products), noise * by_gram.trace()]
        )
        prior = precision * (logs - usual)
        return process.loss() + prior @ (logs - usual) / 2, gradient + prior

    bounds = np.column_stack([usual - 9, usual + 6])
    options = {"maxiter": 20, "ftol": 1e-4}
    logs = _optimize.minimize(
        loss, usual, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    ).x
    return np.exp(logs[:-2]), float(np.exp(logs[-2]))
