"""Objectives for counts and costs: Tweedie's deviances (Jørgensen, 1987), with a log link.

Each predicts the mean of a target whose variance grows as a power of that mean.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bouton.core.arrays import Floats, known_mean
from bouton.core.checks import between
from bouton.core.lazy import LazyModule
from bouton.objectives.base import Support
from bouton.objectives.metrics import Scores, regression_scores
from bouton.objectives.regression import Regression
from bouton.objectives.scales import LOG, PowerScale

_sklearn_loss = LazyModule("sklearn._loss")


@dataclass(frozen=True)
class _Deviance(Regression):
    """Members learn the target over its mean, and their logits are logarithms of that ratio."""

    main_metric, stops_by, link = "deviance", "loss", LOG
    support: ClassVar[Support] = "0 or more"
    # Most of the deviance of rare events is chance, so a useful model removes little of it.
    least_gain, learns_ratios = 0.002, True

    @property
    @abstractmethod
    def variance_power(self) -> float: ...

    @property
    def degree(self) -> float:  # type: ignore[override]
        return 2 - self.variance_power

    @property
    def residual_scale(self) -> PowerScale:  # type: ignore[override]
        return PowerScale(self.degree / 2)

    def scaling(self, y: Floats, weights: Floats | None, mean: Floats) -> tuple[Floats, Floats]:
        return np.log(np.where(mean > 0, mean, 1)), np.ones(len(mean))

    def standardize(self, y: Floats, center: Floats, spread: Floats) -> Floats:
        return y / np.exp(center)

    def losses(self, logits: Floats, ideal: Floats) -> tuple[Floats, Floats]:
        means = LOG.inverse(logits)
        return self.errors(means, ideal) / 2, (means - ideal) * means ** (1 - self.variance_power)

    def bias(self, logits: Floats, ideal: Floats, weights: Floats, exposure: Floats) -> Floats:
        """What makes the predicted total the actual one, which only Poisson's loss aims at."""
        weights = weights * exposure ** (1 - self.degree)
        actual = known_mean(ideal, weights)
        predicted = known_mean(LOG.inverse(logits) + 0 * ideal, weights)
        return np.log(np.divide(actual, predicted, np.ones(len(actual)), where=actual > 0))

    def _target_scores(self, y: Floats, predictions: Floats, weights: Floats) -> Scores:
        scores = {"deviance": float(np.average(self.errors(predictions, y), weights=weights))}
        if total := weights @ y:
            scores["total_ratio"] = float(weights @ predictions / total)
        usual = regression_scores(y, predictions, weights)
        return scores | {"mae": usual["mae"], "rmse": usual["rmse"]}


@dataclass(frozen=True)
class Poisson(_Deviance):
    loss = network_loss = "poisson"
    variance_power = 1.0

    def errors(self, predicted: Floats, ideal: Floats) -> Floats:
        return 2 * (ideal * (LOG.of(ideal) - LOG.of(predicted)) - ideal + predicted)

    def boosting_loss(self) -> dict[str, Any]:
        return {"loss": "poisson"}


@dataclass(frozen=True)
class Gamma(_Deviance):
    loss = network_loss = "gamma"
    variance_power, support = 2.0, "above 0"

    def errors(self, predicted: Floats, ideal: Floats) -> Floats:
        ratio = ideal / predicted
        return 2 * (ratio - 1 - LOG.of(ratio))

    def boosting_loss(self) -> dict[str, Any]:
        return {"loss": "gamma"}


@dataclass(frozen=True)
class Tweedie(_Deviance):
    """A Poisson number of gamma amounts: many zeros, and otherwise a skewed cost."""

    loss = network_loss = "tweedie"
    power: float = 1.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "power", between("power", self.power, 1, 2))

    @property
    def variance_power(self) -> float:
        return self.power

    def errors(self, predicted: Floats, ideal: Floats) -> Floats:
        one, two = 1 - self.power, 2 - self.power
        scale = np.maximum(predicted, 1e-300) ** one
        return 2 * ((ideal**two / two - ideal * scale) / one + predicted * scale / two)

    def boosting_loss(self) -> dict[str, Any]:
        # The booster takes any of the library's losses, though it has no name for this one.
        return {"loss": _sklearn_loss.HalfTweedieLoss(power=self.power)}
