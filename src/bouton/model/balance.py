"""The finishing step that gives a model of counts or costs the balance property."""

from dataclasses import replace

import numpy as np

from bouton.ensemble.cross_validation import CrossValidated
from bouton.model.model import Model
from bouton.objectives.calibration import calibrate
from bouton.preprocessing.dataset import Dataset


def balance_totals(dataset: Dataset, model: Model, result: CrossValidated) -> None:
    """Scale the predictions, so that their total over the training rows is the actual total.

    Each fold's members have it already. But the mean of their logarithms is a geometric mean,
    which falls short by as much as the folds disagree.
    """
    ensemble, y = model.ensemble, dataset.y
    if whole := dataset.full_table:  # A sample's total is noisy where claims are rare.
        y = np.where(np.isnan(y), np.nan, whole.mean)
    logits = ensemble.logits(dataset.inputs, model.threads)
    head = calibrate(ensemble.head, logits, y, dataset.weights, dataset.exposure)
    model.ensemble = replace(ensemble, head=head)
