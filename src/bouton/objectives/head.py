"""From the sums of a last layer to estimates: probabilities, or numbers in their own units."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Floats, Floats32
from bouton.evaluation.records import Predictions
from bouton.objectives.metrics import usual_answer
from bouton.objectives.target import Target

OUTPUTS = {"classification": "softmax", "multilabel": "sigmoid", "regression": "linear"}
_CALIBRATION_CELLS = 500_000


@dataclass(frozen=True)
class OutputHead:
    """Sums are first drawn towards `neutral`, those of the usual answer, by the temperature."""

    task: str
    neutral: Floats
    center: Floats
    spread: Floats
    low: Floats
    high: Floats
    temperature: float = 1.0
    tolerance: float | None = None
    """For the textbook's network, with a sigmoid for each class: how near to 0 or 1 decides."""

    @classmethod
    def for_truth(
        cls, target: Target, truth: Floats, weights: Floats | None, tolerance: float | None = None
    ) -> Self:
        usual = usual_answer(target, truth, weights)
        zeros, ones = np.zeros(target.outputs), np.ones(target.outputs)
        if target.task != "regression":
            shares = np.clip(usual, 0.1 / len(truth), 1 - 0.1 / len(truth))
            odds = shares if target.task == "classification" else shares / (1 - shares)
            return cls(target.task, np.log(odds), zeros, ones, zeros, ones, tolerance=tolerance)
        counted = truth if weights is None else truth[weights > 0]
        low, high = counted.min(axis=0), counted.max(axis=0)
        reach = np.where(high > low, high - low, 1.0)
        deviation = np.sqrt(np.average(((truth - usual) / reach) ** 2, axis=0, weights=weights))
        return cls(target.task, zeros, usual, reach * np.where(high > low, deviation, 1), low, high)

    def wanted(self, truth: Floats) -> Floats32:
        """The truth as a network's targets."""
        if self.tolerance:
            truth = self._perfect(truth)
        return as_contiguous(
            (truth - self.center) / self.spread if self.task == "regression" else truth
        )

    def estimates(self, sums: Floats32 | Floats) -> Floats:
        """The last axis is that of the outputs."""
        cooled = self.neutral + (sums - self.neutral) / self.temperature
        if self.task == "regression":
            return np.clip(self.center + self.spread * cooled, self.low, self.high)
        if self.task == "multilabel" or self.tolerance:
            cooled = -np.logaddexp(0, -cooled)  # The logarithm of the sigmoid.
        if self.task == "multilabel":
            return np.asarray(np.exp(cooled))
        odds = np.exp(cooled - np.maximum.reduce(cooled, -1, keepdims=True))
        return np.asarray(odds / np.add.reduce(odds, -1, keepdims=True))

    def undecided(self, sums: Floats) -> NDArray[np.bool] | None:
        """The rows with an output that is near neither 0 nor 1, or that name no one class."""
        if not self.tolerance:
            return None
        unclear = (np.abs(sums) <= np.log(1 / self.tolerance - 1)).any(axis=1)
        return np.asarray(unclear | (self.task == "classification") & ((sums > 0).sum(axis=1) != 1))

    def answers(self, sums: Floats, truth: Floats, weights: Floats) -> Predictions:
        return Predictions(truth, self.estimates(sums), weights, self.undecided(sums))

    def _perfect(self, truth: Floats) -> Floats:
        """The estimates of a model that is never wrong."""
        return truth[:, None] == np.arange(len(self.neutral)) if truth.ndim == 1 else truth

    def row_errors(self, sums: Floats32 | Floats, truth: Floats) -> Floats:
        """Each row's squared error, in spreads; for classes that is its Brier score."""
        misses = (self.estimates(sums) - self._perfect(truth)) / self.spread
        return np.asarray(np.einsum("ij,ij->i", misses, misses))

    def error(self, sums: Floats32 | Floats, truth: Floats, weights: Floats) -> float:
        return float(np.average(self.row_errors(sums, truth), weights=weights))

    def calibrated(self, sums: Floats, truth: Floats, weights: Floats) -> Self:
        """With the temperature that gives held-out rows the lowest log loss."""
        if self.task == "regression":
            return self
        every = slice(None, None, 1 + sums.size // _CALIBRATION_CELLS)
        sums, truth, weights = sums[every], truth[every], weights[every, None]
        wanted = self._perfect(truth)
        lean = (sums - self.neutral) * weights / weights.mean()
        # The loss is convex in 1 / temperature, so the sign of its slope finds the minimum. A
        # pull towards 1, worth about one row, keeps a faultless fold from making it certain.
        low, high = -3.0, 3.0
        for _ in range(12):
            middle = (low + high) / 2
            misses = replace(self, temperature=np.exp(middle)).estimates(sums) - wanted
            too_sure = np.sum(misses * lean) + np.expm1(-middle) > 0
            low, high = (middle, high) if too_sure else (low, middle)
        return replace(self, temperature=float(np.exp((low + high) / 2)))

    def to_json(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        arrays = {name: np.array(v, float) for name, v in saved.items() if isinstance(v, list)}
        return cls(**{**saved, **arrays})
