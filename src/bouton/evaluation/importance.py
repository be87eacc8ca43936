"""Permutation feature importance (Breiman, 2001), on each fold's validation rows."""

import numpy as np

from bouton.ensemble.cross_validation import CrossValidated
from bouton.ensemble.permutation import affordable_rows, permuted_logits
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.encoding import Encoding

_ROWS_A_FOLD = 500
# The lightest members would cost more time than they change the result.
_SHARE = 0.6


def permutation_importance(
    encoding: Encoding, dataset: Dataset, result: CrossValidated, rng: np.random.Generator
) -> dict[str, float]:
    """Each column's share of the total rise in error, the largest first."""
    error = result.ensemble.head.mean_error
    by_fold = [ensemble.heaviest(_SHARE) for ensemble in result.by_fold]
    most_rows = affordable_rows(encoding, by_fold, _ROWS_A_FOLD)
    rises = np.zeros(encoding.features)
    for ensemble, split in zip(by_fold, result.splits, strict=True):
        if len(split.validation) < 2:
            continue
        rows = rng.permutation(split.validation)[:most_rows]
        inputs, y, weights = dataset.inputs[rows], dataset.y[rows], dataset.weights[rows]
        intact = error(ensemble.logits(inputs), y, weights)
        rises += [
            error(own, y, weights) - intact for own in permuted_logits(ensemble, encoding, inputs)
        ]
    shares = np.maximum(rises, 0) / (np.maximum(rises, 0).sum() or 1)
    return {encoding.columns[n].name: float(shares[n]) for n in np.argsort(-rises, kind="stable")}
