"""What a model of a table gains once it can predict: intervals, importance, trends, aggregates."""

from dataclasses import replace
from enum import Flag, auto

import numpy as np

from bouton.core.arrays import Ints
from bouton.ensemble.cross_validation import CrossValidated
from bouton.evaluation.conformal import (
    FEWEST_RESIDUALS,
    MOST_RESIDUALS,
    ConformalIntervals,
    conformal_residuals,
)
from bouton.evaluation.importance import permutation_importance
from bouton.evaluation.partial_dependence import partial_dependence
from bouton.model.aggregates import add_aggregates
from bouton.model.beyond_range import prepare_for_new_rows
from bouton.model.model import Model
from bouton.objectives.calibration import calibrate
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.encoded_table import EncodedTable
from bouton.preprocessing.labelled_table import LabelledTable

_GRID_ROWS = 2000


class Extras(Flag):
    """What a model gets besides its members, scores and intervals."""

    NONE = 0
    BEYOND_RANGE = auto()
    """Trends and evident bounds. Without them, predictions keep to the target's training range."""
    REPORT = auto()
    """Importance, partial dependence, and the aggregates behind pictures and drift."""
    CHECKS = auto()
    """For target leakage and concept drift, and the scores of known and new entities."""
    ALL = BEYOND_RANGE | REPORT | CHECKS


def finish_table_model(
    table: LabelledTable,
    encoded: EncodedTable,
    extras: Extras,
    model: Model,
    result: CrossValidated,
) -> None:
    encoding, cells, dataset = encoded.with_inputs(result.kept_inputs)
    target, rng = dataset.target, np.random.default_rng(0)
    sample = cells[:, rng.permutation(len(dataset.y))[:_GRID_ROWS]]
    if target.objective.learns_ratios:
        _balance_totals(dataset, model, result)
    add_intervals(dataset, table.groups, rng, model, result)
    if Extras.REPORT in extras and model.summary.held_out.has_skill:
        shares = permutation_importance(encoding, dataset, result, rng)
        effects = list(partial_dependence(encoding, sample, target, result.ensemble, shares))
        shares |= dict.fromkeys(model.summary.unread, 0.0)
        model.summary = replace(model.summary, importance=shares, effects=effects)
    if Extras.BEYOND_RANGE in extras:
        prepare_for_new_rows(cells, dataset, model, result)
    if Extras.REPORT in extras:
        add_aggregates(table.features, cells, model, result)


def _balance_totals(dataset: Dataset, model: Model, result: CrossValidated) -> None:
    """The balance property: the training rows' predictions are scaled to their actual total.

    Each fold's members have it already. But the mean of their logarithms is a geometric mean,
    which falls short by as much as the folds disagree.
    """
    ensemble, y = model.ensemble, dataset.y
    if whole := dataset.full_table:  # A sample's total is noisy where claims are rare.
        y = np.where(np.isnan(y), np.nan, whole.mean)
    logits = ensemble.logits(dataset.inputs, model.threads)
    head = calibrate(ensemble.head, logits, y, dataset.weights, dataset.exposure)
    model.ensemble = replace(ensemble, head=head)


def add_intervals(
    dataset: Dataset,
    groups: Ints | None,
    rng: np.random.Generator,
    model: Model,
    result: CrossValidated,
) -> None:
    rows, weights, intake = result.rows, result.out_of_fold.weights, model.intake
    if not dataset.target.objective.numeric or len(rows) < FEWEST_RESIDUALS:
        return
    chosen = rng.permutation(len(rows))[:MOST_RESIDUALS]
    if groups is not None:  # The first rows validate the scales, so those are whole groups.
        codes = np.unique(groups[rows[chosen]], return_inverse=True)[1]
        chosen = chosen[np.argsort(rng.permutation(codes.max() + 1)[codes], kind="stable")]
    inputs = dataset.inputs[rows[chosen]][:, : intake.plain_width]
    residuals, censored = conformal_residuals(result.ensemble.head, result.out_of_fold)
    # New rows may lie beyond all of a small table, as none of its own does.
    residuals, logits = residuals[chosen] * (1 + 6 / len(rows)), result.logits[chosen]
    censored = None if censored is None else censored[chosen]
    model.ranges = ConformalIntervals.fit(inputs, logits, residuals, rng, weights[chosen], censored)
