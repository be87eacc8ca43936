"""Objectives for amounts."""

from dataclasses import dataclass

import numpy as np

from bouton.core.arrays import Floats, known_mean, known_range
from bouton.export.graph import Value
from bouton.objectives.base import Cutoff, Objective
from bouton.objectives.metrics import Scores, regression_scores, scores_by_target


@dataclass(frozen=True)
class Regression(Objective):
    """Squared error on standardised targets, with the identity link."""

    task, loss, numeric = "regression", "squared", True
    network_loss, activation, main_metric = "squared", "linear", "rmse"

    def scaling(self, y: Floats, weights: Floats | None, mean: Floats) -> tuple[Floats, Floats]:
        low, high = known_range(y if weights is None else y[weights > 0])
        span = high - low
        # Squares of very large or small numbers are lost, so they are taken in units of the span.
        unit = np.where(span > 0, span, 1.0)
        deviation = np.sqrt(known_mean(((y - mean) / unit) ** 2, weights))
        return mean, unit * np.where(span > 0, deviation, 1)

    def prior(self, mean: Floats, rows: int) -> Floats:
        return mean

    def inverse_link(self, logits: Floats) -> Floats:
        return logits

    def losses(self, logits: Floats, ideal: Floats) -> tuple[Floats, Floats]:
        residuals = logits - ideal
        return residuals**2 / 2, residuals

    def inverse_link_onnx(self, logits: Value) -> Value:
        return logits

    def decide(self, predictions: Floats, cutoff: Cutoff | None = None) -> Floats:
        return predictions

    def decide_onnx(self, predictions: Value, cutoff: Cutoff | None = None) -> Value:
        return predictions

    def output_scores(
        self, y: Floats, predictions: Floats, weights: Floats, cutoff: Cutoff | None = None
    ) -> list[Scores]:
        return scores_by_target(regression_scores, y, predictions, weights)
