"""Objectives for amounts, whose loss is one of the residuals on the link's scale."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bouton.core.arrays import Floats, known_mean, known_range
from bouton.core.checks import between
from bouton.export.graph import Value
from bouton.objectives.base import Cutoff, Measure, Objective
from bouton.objectives.metrics import (
    Scores,
    known_by_target,
    regression_scores,
    scores_by_target,
)
from bouton.objectives.scales import LOG

# The standard deviation of a normal distribution, over its median absolute deviation.
_NORMAL_MAD = 1.4826


@dataclass(frozen=True)
class Regression(Objective):
    """Squared error on standardised targets, with the identity link."""

    task, loss, numeric = "regression", "squared", True
    network_loss, activation, main_metric = "squared", "linear", "rmse"
    baseline_name = "mean"
    measure: ClassVar[Measure] = "mean"

    def scaling(self, y: Floats, weights: Floats | None, mean: Floats) -> tuple[Floats, Floats]:
        y, mean = self.link.of(y), self.link.of(mean)
        low, high = known_range(y if weights is None else y[weights > 0])
        span = high - low
        # Squares of very large or small numbers are lost, so they are taken in units of the span.
        unit = np.where(span > 0, span, 1.0)
        deviation = np.sqrt(known_mean(((y - mean) / unit) ** 2, weights))
        return mean, unit * np.where(span > 0, deviation, 1)

    def prior(self, mean: Floats, rows: int) -> Floats:
        return np.zeros(len(mean))

    def inverse_link(self, logits: Floats) -> Floats:
        return self.link.inverse(logits)

    def losses(self, logits: Floats, ideal: Floats) -> tuple[Floats, Floats]:
        residuals = logits - ideal
        return residuals**2 / 2, residuals

    def inverse_link_onnx(self, logits: Value) -> Value:
        return self.link.inverse_onnx(logits)

    def decide(self, predictions: Floats, cutoff: Cutoff | None = None) -> Floats:
        return predictions

    def decide_onnx(self, predictions: Value, cutoff: Cutoff | None = None) -> Value:
        return predictions

    def output_scores(
        self, y: Floats, predictions: Floats, weights: Floats, cutoff: Cutoff | None = None
    ) -> list[Scores]:
        return scores_by_target(self._target_scores, y, predictions, weights)

    def _target_scores(self, y: Floats, predictions: Floats, weights: Floats) -> Scores:
        """The main metric comes first."""
        return regression_scores(y, predictions, weights)


@dataclass(frozen=True)
class LogError(Regression):
    """Squared error of the logarithms, so that errors count relative to the amount."""

    loss, main_metric, baseline_name = "log", "log_rmse", "geometric mean"
    measure = "geometric mean"
    link = residual_scale = LOG
    support, degree = "above 0", 0

    def mean(self, y: Floats, weights: Floats | None, outputs: int) -> Floats:
        # Rounding must not move the mean of a constant.
        low, high = known_range(y)
        return np.fmin(np.fmax(np.exp(known_mean(np.log(y), weights)), low), high)

    def has_skill(self, y: Floats, predictions: Floats, weights: Floats, baseline: Floats) -> bool:
        return super().has_skill(LOG.of(y), LOG.of(predictions), weights, LOG.of(baseline))

    def _target_scores(self, y: Floats, predictions: Floats, weights: Floats) -> Scores:
        usual = regression_scores(y, predictions, weights)
        return {
            "log_rmse": regression_scores(LOG.of(y), LOG.of(predictions), weights)["rmse"],
            "mape": float(np.average(np.abs(predictions / y - 1), weights=weights)),
            "mae": usual["mae"],
            "rmse": usual["rmse"],
        }


@dataclass(frozen=True)
class _Pinball(Regression):
    """The pinball loss (Koenker and Bassett, 1978), which a quantile minimises."""

    stops_by, fits_mean, degree, least_gain = "loss", False, 1, 0.01
    measure = "share below"

    def mean(self, y: Floats, weights: Floats | None, outputs: int) -> Floats:
        return _quantiles(y, weights, self.level)

    def scaling(self, y: Floats, weights: Floats | None, mean: Floats) -> tuple[Floats, Floats]:
        # These losses are chosen for their indifference to outliers, so the spread must share it.
        distances = np.where(y == mean, np.nan, np.abs(y - mean))
        typical = _quantiles(distances, weights, 0.5)
        return mean, np.where(typical > 0, _NORMAL_MAD * typical, 1.0)

    def losses(self, logits: Floats, ideal: Floats) -> tuple[Floats, Floats]:
        slopes = np.where(logits > ideal, 1 - self.level, -self.level)
        return slopes * (logits - ideal), slopes

    def errors(self, predicted: Floats, ideal: Floats) -> Floats:
        return self.losses(predicted, ideal)[0]

    def bias(self, logits: Floats, ideal: Floats, weights: Floats, exposure: Floats) -> Floats:
        return _quantiles(ideal - logits, weights, self.level)


@dataclass(frozen=True)
class AbsoluteError(_Pinball):
    loss = network_loss = "absolute"
    main_metric, baseline_name = "mae", "median"

    def boosting_loss(self) -> dict[str, Any]:
        return {"loss": "absolute_error"}

    def _target_scores(self, y: Floats, predictions: Floats, weights: Floats) -> Scores:
        usual = regression_scores(y, predictions, weights)
        return {"mae": usual["mae"], "rmse": usual["rmse"]}


@dataclass(frozen=True)
class Quantile(_Pinball):
    loss = network_loss = "quantile"
    main_metric = "pinball"
    quantile: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "quantile", between("quantile", self.quantile, 0, 1))

    @property
    def level(self) -> float:
        return self.quantile

    @property
    def baseline_name(self) -> str:  # type: ignore[override]
        return f"{self.quantile:g} quantile"

    def boosting_loss(self) -> dict[str, Any]:
        return {"loss": "quantile", "quantile": self.quantile}

    def _target_scores(self, y: Floats, predictions: Floats, weights: Floats) -> Scores:
        return {
            "pinball": float(np.average(self.errors(predictions, y), weights=weights)),
            "share_below": float(np.average(y <= predictions, weights=weights)),
        }


def _quantiles(values: Floats, weights: Floats | None, level: float) -> Floats:
    """Of each column, the value with the least pinball loss. It is 0 where none is known."""
    columns = known_by_target(values, values, np.ones(len(values)) if weights is None else weights)
    return np.array(
        [
            np.quantile(own, level, weights=shares, method="inverted_cdf") if shares.any() else 0.0
            for own, _, shares in columns
        ]
    )
