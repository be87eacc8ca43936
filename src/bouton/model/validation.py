"""Hold-out validation: a model's scores, calibration and intervals, from rows that it never saw."""

from dataclasses import replace

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.core.notices import warning
from bouton.evaluation.conformal import (
    FEWEST_RESIDUALS,
    MOST_RESIDUALS,
    ConformalIntervals,
    conformal_residuals,
)
from bouton.evaluation.evaluation import Evaluation
from bouton.model.aggregates import add_breakdown
from bouton.model.base import BaseModel
from bouton.objectives.calibration import calibrate
from bouton.objectives.decisions import class_weight_factors
from bouton.objectives.head import OutputHead, Predictions
from bouton.preprocessing.base import take_rows
from bouton.preprocessing.held_out import HeldOutRows

_FOLDS = 5
_SCORES_OF_CALIBRATION = ("brier", "log_loss")


def validate(model: BaseModel, rows: HeldOutRows, stand_in: BaseModel | None = None) -> None:
    """Score the model on these rows, and fit its temperature and its intervals to them.

    If it has trained on them, a `stand_in` that was made alike without them predicts them.
    """
    judged, y, weights = stand_in or model, rows.y, rows.weights
    head, (inputs, cells) = judged.ensemble.head, rows.encoded_by(judged.intake)
    logits = judged.logits(inputs, cells)
    answers = cross_fitted = head.predictions(logits, y, weights, judged.exposure(cells))
    if (count := np.isfinite(y).sum(axis=0).min()) < FEWEST_RESIDUALS:
        text = (
            "With {rows:#row} to validate a target on, its score is very uncertain. Calibration "
            "and ranges need {fewest}, and so come from cross-validation."
        )
        model.add_warning(warning(text, rows=int(count), fewest=FEWEST_RESIDUALS))
    elif head.objective.numeric:
        model.ranges = _intervals(model, rows, answers, are_own=stand_in is None)
    elif not head.tolerance:  # The classic network's outputs stay as they are.
        fitting = _calibration_weights(judged, rows)
        cross_fitted = answers._replace(predicted=_cross_fitted(head, logits, y, fitting))
        head = _calibrated(head, logits, y, fitting)
        answers = head.predictions(logits, y, weights)
        own_head = replace(model.ensemble.head, temperature=head.temperature)
        model.ensemble = replace(model.ensemble, head=own_head)
    baseline = np.array(judged.summary.usual_answer)
    found, fair = (Evaluation.of(model.target, own, baseline) for own in (answers, cross_fitted))
    scores = found.scores | {n: x for n, x in fair.scores.items() if n in _SCORES_OF_CALIBRATION}
    found = replace(found, scores=scores, measured=scores, has_skill=fair.has_skill)
    model.summary, model.answers = replace(model.summary, held_out=found), answers
    frame = rows.features if isinstance(rows.features, pl.DataFrame) else None
    add_breakdown(model, frame, rows.encoded_by(model.intake)[1])


def _calibration_weights(model: BaseModel, rows: HeldOutRows) -> Floats:
    """As in training, class weights count. No temperature helps a class that the model lacks."""
    y, head = rows.y, model.ensemble.head
    weights = rows.weights * ~(y < 0).reshape(len(y), -1).any(axis=1)
    if not head.objective.exclusive:
        return np.asarray(weights)
    factors = class_weight_factors(head.prior, np.array(model.summary.usual_answer))
    return np.asarray(weights * factors[y.astype(np.intp)])


def _calibrated(head: OutputHead, logits: Floats, y: Floats, weights: Floats) -> OutputHead:
    used = weights > 0
    return calibrate(head, logits[used], y[used], weights[used]) if used.any() else head


def _cross_fitted(head: OutputHead, logits: Floats, y: Floats, weights: Floats) -> Floats:
    """Each row's probabilities, at a temperature that other rows chose."""
    folds, predicted = np.random.default_rng(0).permutation(len(y)) % _FOLDS, np.empty_like(logits)
    for own in (folds == fold for fold in range(_FOLDS)):
        predicted[own] = _calibrated(head, logits, y, weights * ~own).predict(logits[own])
    return predicted


def _intervals(
    model: BaseModel, rows: HeldOutRows, answers: Predictions, are_own: bool
) -> ConformalIntervals:
    """Split conformal prediction. Scales that cross-validation gave, from more rows, are kept."""
    rng, intake = np.random.default_rng(0), model.intake
    chosen = rng.permutation(len(rows.y))[:MOST_RESIDUALS]
    inputs, cells = take_rows(rows.encoded_by(intake), chosen)
    y, predicted, weights = (own[chosen] for own in answers[:3])
    head, logits = model.ensemble.head, model.logits(inputs, cells)
    residuals, censored = conformal_residuals(head, Predictions(y, predicted, weights))
    if (ranges := model.ranges) is None:
        plain = inputs[:, : intake.plain_width]
        ranges = ConformalIntervals.fit(plain, logits, residuals, rng, weights, censored)
    if are_own:
        return ranges.recalibrated(head, inputs, logits, y, weights, model.exposure(cells))
    return ranges.mirrored(inputs, logits, residuals, weights, censored)
