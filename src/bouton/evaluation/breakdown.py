"""`Breakdown`: the aggregates behind a report's pictures. It holds no row, so a model saves it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from typing import Self

import numpy as np

from bouton.core.json_record import JsonRecord
from bouton.evaluation.binning import FEWEST_ROWS, FeatureCells
from bouton.evaluation.confusion import Confusion
from bouton.evaluation.curves import Curve, Gain
from bouton.evaluation.residuals import Residuals
from bouton.evaluation.segments import Comparison, Segments, most_telling
from bouton.objectives.head import Predictions
from bouton.objectives.target import Target

_MOST_COLUMNS, _MOST_CLASSES, _MOST_TARGETS, _MOST_SEGMENTS = 6, 6, 4, 10


@dataclass(frozen=True)
class Breakdown(JsonRecord):
    curves: list[Curve] = field(default_factory=list)
    """The ROC curve of the positive class, or of each of up to six classes or labels."""
    calibration: list[Segments] = field(default_factory=list)
    """Actual against predicted, in deciles of the prediction."""
    confusion: Confusion | None = None
    residuals: list[Residuals] = field(default_factory=list)
    segments: list[Segments] = field(default_factory=list)
    """Actual against predicted, by each of the leading columns."""
    gains: list[Gain] = field(default_factory=list)
    """In place of `residuals`, for counts and costs: how much lies in the highest predictions."""

    @classmethod
    def of(
        cls,
        target: Target,
        predictions: Predictions,
        features: Sequence[FeatureCells] = (),
        fewest: int = FEWEST_ROWS,
    ) -> Self:
        """`fewest` is the rows in a step of a curve. All other bins have `FEWEST_ROWS` or more."""
        if not predictions.weights.any():
            return cls()
        outputs = _shown_outputs(target, predictions)
        compared = [_comparison(target, predictions, output) for output in outputs]
        by_column = [[own.by_column(feature) for own in compared] for feature in features]
        segments = most_telling(by_column, _MOST_SEGMENTS)
        # Most such rows are 0 and a few are huge, so one row's residual says nothing.
        if target.objective.support == "0 or more":
            gains = list(filter(None, (Gain.ranking(own, fewest) for own in compared)))
            return cls(calibration=_calibration(compared), segments=segments, gains=gains)
        if target.objective.numeric:
            residuals = list(filter(None, map(Residuals.measured, compared)))
            return cls([], _calibration(compared), None, residuals, segments)
        curves = list(filter(None, (Curve.ranking(own, fewest) for own in compared)))
        overall = compared if target.positive is not None else [_overall(target, predictions)]
        confusion = confusion_of(target, predictions, len(predictions.y))
        return cls(curves, _calibration(overall), confusion, [], segments)


def _calibration(compared: Iterable[Comparison]) -> list[Segments]:
    return [own for own in map(Comparison.by_prediction, compared) if own.rows]


def leading(
    features: Iterable[FeatureCells], importance: Mapping[str, float]
) -> list[FeatureCells]:
    """Those to divide the rows by: the most important, or else the first."""
    ranked = (own for own in features if own.encoder.name in importance or not importance)
    return nlargest(_MOST_COLUMNS, ranked, lambda own: importance.get(own.encoder.name, 0))


def _comparison(target: Target, predictions: Predictions, output: int) -> Comparison:
    objective, (y, predicted, weights, _, exposure) = target.objective, predictions
    y = (y == output).astype(float) if objective.exclusive else y[:, output]
    measure, predicted = objective.measure, predicted[:, output]
    if not objective.numeric:  # A class that training lacked is not this one.
        y = np.maximum(y, 0)
    name = str(target.output_names[output])
    if exposure is not None:
        name, y, predicted = f"{name} / {target.exposure}", y / exposure, predicted / exposure
        if measure == "mean":  # A segment's rate is its total over its exposure.
            weights = weights * exposure
    return Comparison.between(name, measure, y, predicted, weights, objective.level)


def confusion_of(target: Target, predictions: Predictions, rows: int) -> Confusion | None:
    """The counts add up to `rows`."""
    if not target.objective.exclusive:
        return None
    y, predicted, weights, undecided, _ = predictions
    chosen = target.objective.decide(predicted, target.decision_rule)
    counts = rows * (weights / weights.sum())
    return Confusion.of(y.astype(int), chosen, target.output_names, counts, undecided)


def _shown_outputs(target: Target, predictions: Predictions) -> list[int]:
    """Of many classes, the rarest that have rows enough; of many targets, the first."""
    y, _, weights, *_ = predictions
    if target.positive is not None:
        return [target.positive_index]
    if not target.objective.exclusive:
        known = np.flatnonzero(~np.isnan(y[weights > 0]).all(axis=0))
        return [*map(int, known[: _MOST_TARGETS if target.objective.numeric else _MOST_CLASSES])]
    rows = np.bincount(y[y >= 0].astype(int), minlength=target.outputs)
    order = np.lexsort([np.where(rows < FEWEST_ROWS, -rows, rows), rows < FEWEST_ROWS])
    return sorted(order[:_MOST_CLASSES].tolist())


def _overall(target: Target, predictions: Predictions) -> Comparison:
    """One calibration for many outputs: that of the likeliest class, or of all labels together."""
    y, predicted, weights, *_ = predictions
    if target.objective.exclusive:
        is_right = (predicted.argmax(axis=1) == y).astype(float)
        return Comparison.between(
            "the top class", "share", is_right, predicted.max(axis=1), weights
        )
    y, weights = np.maximum(y, 0).ravel(), weights.repeat(target.outputs)
    return Comparison.between("a label", "share", y, predicted.ravel(), weights)
