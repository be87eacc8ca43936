"""Annealing's cooling schedule. Both ends are calibrated, so the cost's units do not matter."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bouton.core.checks import positive
from bouton.core.errors import InputError

_COLD_ACCEPTANCE = 1e-3
_SMALL_CHANGE = 0.05  # The quantile of the sampled changes that counts as a small one.


@dataclass(frozen=True)
class CoolingSchedule:
    """Geometric cooling: from `hot` to `cold` across the budget, or else by `factor` a step."""

    hot: float
    cold: float
    factor: float | None = None

    def temperature(self, share: float, step: int = 0) -> float:
        """The temperature at move number `step`, with `share` of the budget spent."""
        if self.factor is not None:
            return self.hot * self.factor**step
        return self.hot * math.pow(self.cold / self.hot, share)


def calibrate(
    changes: ArrayLike,
    temperature: float | None = None,
    cooling_rate: float | None = None,
    hot_acceptance: float = 0.95,
) -> CoolingSchedule:
    """The schedule that suits these changes of cost, sampled from random moves.

    At the hot end, at least `hot_acceptance` of such rises are accepted. At the cold end, one in a
    thousand of the small ones is. The user's `temperature` and `cooling_rate` come first.
    """
    sizes = np.abs(np.asarray(changes, dtype=np.float64))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if not len(sizes):
        sizes = np.ones(1)  # A plateau says nothing of the scale.
    hot = float(sizes.mean()) / -math.log(hot_acceptance)
    cold = float(np.quantile(sizes, _SMALL_CHANGE)) / -math.log(_COLD_ACCEPTANCE)
    if temperature is not None:
        hot = positive("temperature", temperature)
    return CoolingSchedule(hot, min(cold, hot), cooling_factor(cooling_rate))


def cooling_factor(cooling_rate: float | None) -> float | None:
    """What each step multiplies the temperature by. Books write one rate as 0.003 or as 0.997."""
    if cooling_rate is None:
        return None
    rate = checked_cooling_rate("cooling_rate", cooling_rate)
    return max(rate, 1 - rate)


def checked_cooling_rate(option: str, value: object) -> float:
    if not 0 < 1 - (rate := positive(option, value)) < 1:  # A tiny rate is lost in rounding.
        raise InputError(f"{option} must lie between 1e-16 and 1, like 0.003, not {value}.")
    return rate
