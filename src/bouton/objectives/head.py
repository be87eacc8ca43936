"""`OutputHead`: from an ensemble's logits to probabilities, or to amounts in their own units."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Bools, Floats, Floats32, known_range
from bouton.export.graph import Value, count_in_rows
from bouton.objectives.base import Objective
from bouton.objectives.classification import log_sigmoid, log_sigmoid_onnx
from bouton.objectives.metrics import one_hot, residuals_of
from bouton.objectives.registry import objective_from_json, objective_to_json
from bouton.objectives.target import Target


class Predictions(NamedTuple):
    """Predictions for rows that were not trained on, beside the true values."""

    y: Floats
    predicted: Floats
    """predicted[row, output]: probabilities or amounts."""
    weights: Floats
    undecided: Bools | None = None


@dataclass(frozen=True)
class OutputHead:
    objective: Objective
    prior: Floats
    """The logits of the baseline prediction, towards which a high temperature draws the others."""
    center: Floats
    spread: Floats
    """Members learn (y - center) / spread."""
    low: Floats
    high: Floats
    """Predictions are clipped to these."""
    temperature: float = 1.0
    tolerance: float | None = None
    """For the classic network, which has a sigmoid for each class: how near to 0 or 1 decides."""

    @classmethod
    def fit(
        cls, target: Target, y: Floats, weights: Floats | None, tolerance: float | None = None
    ) -> Self:
        objective, mean = target.objective, target.mean(y, weights)
        center, spread = objective.scaling(y, weights, mean)
        low, high = np.zeros(target.outputs), np.ones(target.outputs)
        if objective.numeric:
            low, high = np.nan_to_num(known_range(y if weights is None else y[weights > 0]))
        prior = objective.prior((mean - center) / spread, len(y))
        return cls(objective, prior, center, spread, low, high, tolerance=tolerance)

    @property
    def outputs(self) -> int:
        return len(self.prior)

    def training_targets(self, y: Floats) -> Floats32:
        if self.objective.numeric:
            return as_contiguous((y - self.center) / self.spread)
        return as_contiguous(one_hot(y, self.outputs) if self.tolerance else y)

    def ideal(self, y: Floats) -> Floats:
        """What the inverse link of a perfect model would give."""
        return np.asarray((one_hot(y, self.outputs) - self.center) / self.spread)

    def tempered(self, logits: Floats32 | Floats) -> Floats:
        return self.prior + (logits - self.prior) / self.temperature

    def predict(self, logits: Floats32 | Floats) -> Floats:
        """The last axis is that of the outputs."""
        objective, logits = self.objective, self.tempered(logits)
        if self.tolerance and objective.exclusive:  # The softmax then normalises the sigmoids.
            logits = log_sigmoid(logits)
        predicted = objective.inverse_link(logits)
        if objective.numeric:
            return np.clip(self.center + self.spread * predicted, self.low, self.high)
        return predicted

    def predict_onnx(self, logits: Value) -> Value:
        objective, logits = self.objective, (logits - self.prior) / self.temperature + self.prior
        if self.tolerance and objective.exclusive:
            logits = log_sigmoid_onnx(logits)
        predicted = objective.inverse_link_onnx(logits)
        if objective.numeric:
            return (predicted * self.spread + self.center).clip(self.low, self.high)
        return predicted

    def undecided(self, logits: Floats) -> Bools | None:
        """The rows with an output that is near neither 0 nor 1, or that name no one class."""
        if not self.tolerance:
            return None
        unclear = (np.abs(logits) <= np.log(1 / self.tolerance - 1)).any(axis=1)
        return np.asarray(unclear | self.objective.exclusive & ((logits > 0).sum(axis=1) != 1))

    def undecided_onnx(self, logits: Value) -> Value | None:
        if not self.tolerance:
            return None
        unclear = count_in_rows(logits.apply("Abs") <= np.log(1 / self.tolerance - 1)) > 0
        if not self.objective.exclusive:
            return unclear
        return unclear.compare("Or", count_in_rows(logits > 0).compare("Equal", 1).compare("Not"))

    def predictions(self, logits: Floats, y: Floats, weights: Floats) -> Predictions:
        return Predictions(y, self.predict(logits), weights, self.undecided(logits))

    def squared_errors(self, logits: Floats32 | Floats, y: Floats) -> Floats:
        """Each row's, in standardised units. For classes that is the Brier score."""
        residuals = residuals_of(self.predict(logits), y) / self.spread
        return np.asarray(np.einsum("ij,ij->i", residuals, residuals))

    def mean_squared_error(self, logits: Floats32 | Floats, y: Floats, weights: Floats) -> float:
        return float(np.average(self.squared_errors(logits, y), weights=weights))

    def to_json(self) -> dict[str, Any]:
        facts = {name: np.asarray(value).tolist() for name, value in vars(self).items()}
        return {**objective_to_json(facts.pop("objective")), "neutral": facts.pop("prior"), **facts}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        arrays = (
            np.array(saved[key], float) for key in ("neutral", "center", "spread", "low", "high")
        )
        prior, center, spread, low, high = arrays
        objective, temperature = objective_from_json(saved), saved["temperature"]
        return cls(objective, prior, center, spread, low, high, temperature, saved["tolerance"])
