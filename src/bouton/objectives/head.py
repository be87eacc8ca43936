"""`OutputHead`: from an ensemble's logits to probabilities, or to amounts in their own units."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Bools, Floats, Floats32, known_range
from bouton.core.errors import InputError
from bouton.export.graph import Value, count_in_rows
from bouton.objectives.base import Objective
from bouton.objectives.classification import log_sigmoid, log_sigmoid_onnx
from bouton.objectives.metrics import one_hot
from bouton.objectives.registry import objective_from_json, objective_to_json
from bouton.objectives.target import Target


class Predictions(NamedTuple):
    """Predictions for rows that were not trained on, beside the true values."""

    y: Floats
    predicted: Floats
    """predicted[row, output]: probabilities or amounts."""
    weights: Floats
    undecided: Bools | None = None
    exposure: Floats | None = None
    """What each row's predicted rates were multiplied by."""

    def per_exposure(self, objective: Objective) -> "Predictions":
        """As rates, with the weights that leave the loss as it is."""
        if self.exposure is None:
            return self
        y, weights = as_rates(objective, self.y, self.weights, self.exposure)
        return Predictions(y, self.predicted / self.exposure[:, None], weights)


def as_rates(
    objective: Objective, y: Floats, weights: Floats, exposure: Floats | None
) -> tuple[Floats, Floats]:
    """The targets and weights with which a model of rates has the exposure as its offset."""
    if exposure is None:
        return y, weights
    return y / exposure[:, None], weights * exposure**objective.degree


def exposed(rates: Floats, exposure: Floats | None) -> Floats:
    """From rates[..., row, target] to amounts."""
    return rates if exposure is None else rates * exposure[:, None]


@dataclass(frozen=True)
class OutputHead:
    objective: Objective
    prior: Floats
    """The logits of the baseline prediction, towards which a high temperature draws the others."""
    center: Floats
    spread: Floats
    """An amount is the inverse link of center + spread * logit. With an exposure, it is a rate."""
    low: Floats
    high: Floats
    """Predictions are clipped to these."""
    temperature: float = 1.0
    tolerance: float | None = None
    """For the classic network, which has a sigmoid for each class: how near to 0 or 1 decides."""
    bias: Floats = field(default_factory=lambda: np.zeros(1))
    """What calibration adds to the logits of amounts."""

    @classmethod
    def fit(
        cls, target: Target, y: Floats, weights: Floats | None, tolerance: float | None = None
    ) -> Self:
        objective, mean = target.objective, target.mean(y, weights)
        center, spread = objective.scaling(y, weights, mean)
        low, high = np.zeros(target.outputs), np.ones(target.outputs)
        if objective.numeric:
            low, high = np.nan_to_num(known_range(y if weights is None else y[weights > 0]))
        prior = objective.prior(mean, len(y))
        return cls(objective, prior, center, spread, low, high, tolerance=tolerance)

    @property
    def outputs(self) -> int:
        return len(self.prior)

    def training_targets(self, y: Floats) -> Floats32:
        if self.objective.numeric:
            return as_contiguous(self.objective.standardize(y, self.center, self.spread))
        return as_contiguous(one_hot(y, self.outputs) if self.tolerance else y)

    def ideal(self, y: Floats) -> Floats:
        """The standardised amounts, or 0 and 1 for each class."""
        return self.objective.standardize(one_hot(y, self.outputs), self.center, self.spread)

    @property
    def logit_scale(self) -> float:
        """About how far the logits must vary. Only logarithms of ratios are not standardised."""
        if not (self.objective.learns_ratios and (self.low > 0).all()):
            return 1.0
        return min(float(np.log(self.high / self.low).max()) / 5, 1.0) or 1.0

    @property
    def unit(self) -> Floats:
        """How far the baseline prediction moves with one unit of its logit."""
        baseline = self.objective.link.inverse(self.center)
        return self.spread if self.objective.link.exponent else self.spread * baseline

    def tempered(self, logits: Floats32 | Floats) -> Floats:
        return self.prior + (logits - self.prior) / self.temperature + self.bias

    def predict(self, logits: Floats32 | Floats) -> Floats:
        """The last axis is that of the outputs."""
        objective, logits = self.objective, self.tempered(logits)
        if self.tolerance and objective.exclusive:  # The softmax then normalises the sigmoids.
            logits = log_sigmoid(logits)
        if not objective.numeric:
            return objective.inverse_link(logits)
        amounts = objective.inverse_link(self.center + self.spread * logits)
        return np.clip(amounts, self.low, self.high)

    def predict_onnx(self, logits: Value) -> Value:
        objective, logits = self.objective, (logits - self.prior) / self.temperature + self.prior
        if self.tolerance and objective.exclusive:
            logits = log_sigmoid_onnx(logits)
        if not objective.numeric:
            return objective.inverse_link_onnx(logits)
        amounts = objective.inverse_link_onnx((logits + self.bias) * self.spread + self.center)
        return amounts.clip(self.low, self.high)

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

    def predictions(
        self, logits: Floats, y: Floats, weights: Floats, exposure: Floats | None = None
    ) -> Predictions:
        if exposure is not None and not exposure.all():
            raise InputError("To be scored, a row needs an exposure above 0. Leave out the rest.")
        predicted = exposed(self.predict(logits), exposure)
        return Predictions(y, predicted, weights, self.undecided(logits), exposure)

    def errors(self, logits: Floats32 | Floats, y: Floats) -> Floats:
        """Each row's loss, in standardised units. For classes, its Brier score."""
        errors = self.objective.errors(self.ideal(self.predict(logits)), self.ideal(y))
        return np.asarray(np.nansum(errors, axis=1))

    def mean_error(self, logits: Floats32 | Floats, y: Floats, weights: Floats) -> float:
        return float(np.average(self.errors(logits, y), weights=weights))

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
        tolerance, bias = saved["tolerance"], np.array(saved.get("bias", [0]), float)
        return cls(objective, prior, center, spread, low, high, temperature, tolerance, bias)
