"""Objectives for classes. Both minimise cross-entropy."""

from dataclasses import dataclass

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.export.graph import Value
from bouton.objectives.base import Cutoff, Objective
from bouton.objectives.metrics import (
    Scores,
    classification_scores,
    per_class_scores,
    scores_by_target,
)


@dataclass(frozen=True)
class Classification(Objective):
    """One class for each row, by a softmax."""

    task, loss, exclusive = "classification", "cross_entropy", True
    network_loss, activation, main_metric = "cross_entropy", "softmax", "accuracy"

    def mean(self, y: Floats, weights: Floats | None, outputs: int) -> Floats:
        totals = np.bincount(y.astype(np.intp), weights, outputs)
        return np.asarray(totals / totals.sum())

    def prior(self, mean: Floats, rows: int) -> Floats:
        return np.asarray(np.log(_never_certain(mean, rows)))

    def inverse_link(self, logits: Floats) -> Floats:
        odds = np.exp(logits - np.maximum.reduce(logits, -1, keepdims=True))
        return np.asarray(odds / np.add.reduce(odds, -1, keepdims=True))

    def losses(self, logits: Floats, ideal: Floats) -> tuple[Floats, Floats]:
        probabilities = self.inverse_link(logits)
        return -ideal * np.log(probabilities + 1e-300), probabilities - ideal

    def inverse_link_onnx(self, logits: Value) -> Value:
        return logits.apply("Softmax", axis=1)

    def decide(self, predictions: Floats, cutoff: Cutoff | None = None) -> Ints:
        if cutoff is None and predictions.shape[1] == 2:  # NumPy's argmax is slow on short rows.
            return (predictions[:, 1] > predictions[:, 0]).astype(np.int64)
        if cutoff is None:
            return np.asarray(predictions.argmax(axis=1))
        is_positive = predictions[:, cutoff.positive] >= cutoff.probability
        return np.where(is_positive, cutoff.positive, 1 - cutoff.positive)

    def decide_onnx(self, predictions: Value, cutoff: Cutoff | None = None) -> Value:
        if cutoff is None:
            return predictions.graph.node("ArgMax", [predictions], np.int64, axis=1, keepdims=0)
        is_positive = predictions.take(cutoff.positive, axis=1) >= cutoff.probability
        return (is_positive if cutoff.positive else is_positive.compare("Not")).astype(np.int64)

    def output_scores(
        self, y: Floats, predictions: Floats, weights: Floats, cutoff: Cutoff | None = None
    ) -> list[Scores]:
        return per_class_scores(y, self.decide(predictions, cutoff), weights, predictions.shape[1])

    def scores(
        self, y: Floats, predictions: Floats, weights: Floats, cutoff: Cutoff | None = None
    ) -> Scores:
        return classification_scores(y, predictions, self.decide(predictions, cutoff), weights)


@dataclass(frozen=True)
class Multilabel(Objective):
    """Several targets of two classes each, by a sigmoid for each."""

    task, loss = "multilabel", "cross_entropy"
    network_loss, activation, main_metric = "cross_entropy", "sigmoid", "accuracy"

    def prior(self, mean: Floats, rows: int) -> Floats:
        shares = _never_certain(mean, rows)
        return np.asarray(np.log(shares / (1 - shares)))

    def inverse_link(self, logits: Floats) -> Floats:
        return np.asarray(np.exp(log_sigmoid(logits)))

    def losses(self, logits: Floats, ideal: Floats) -> tuple[Floats, Floats]:
        logs = log_sigmoid(logits)
        return (1 - ideal) * logits - logs, np.exp(logs) - ideal

    def inverse_link_onnx(self, logits: Value) -> Value:
        return log_sigmoid_onnx(logits).apply("Exp")

    def decide(self, predictions: Floats, cutoff: Cutoff | None = None) -> Ints:
        return (predictions > 0.5).astype(np.int64)

    def decide_onnx(self, predictions: Value, cutoff: Cutoff | None = None) -> Value:
        return (predictions > 0.5).astype(np.int64)

    def output_scores(
        self, y: Floats, predictions: Floats, weights: Floats, cutoff: Cutoff | None = None
    ) -> list[Scores]:
        def score(own: Floats, p: Floats, weights: Floats) -> Scores:
            return classification_scores(own, np.column_stack([1 - p, p]), self.decide(p), weights)

        return scores_by_target(score, y, predictions, weights)


def log_sigmoid(logits: Floats) -> Floats:
    return np.asarray(-np.logaddexp(0, -logits))


def log_sigmoid_onnx(logits: Value) -> Value:
    """In a form that cannot overflow."""
    return logits.apply("Min", 0) - (logits.apply("Abs").apply("Neg").apply("Exp") + 1).apply("Log")


def _never_certain(shares: Floats, rows: int) -> Floats:
    """A class that no row shows counts as a tenth of a row, so that its logit is finite."""
    return np.clip(shares, 0.1 / rows, 1 - 0.1 / rows)
