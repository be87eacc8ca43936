"""Extrapolate the out-of-fold error, which is that of a few members, to the whole ensemble.

The mean of k members has the squared error E + V / k, where V is their variance. Out-of-fold
predictions show it for one member and for one of each round, and so for any number.
"""

from dataclasses import replace

import numpy as np

from bouton.core.arrays import Floats, known_mean
from bouton.ensemble.cross_validation import CrossValidated
from bouton.evaluation.evaluation import Evaluation
from bouton.objectives.metrics import mean_scores

# Members that disagree by more than this allows are more likely faulty than diverse.
_LEAST_RATIO = 0.85
# The correction fades out on tables this small, whose early stopping already flatters them.
_FEW_ROWS = 200


def error_ratio(result: CrossValidated, power: int) -> Floats:
    """For each numeric target, the whole ensemble's error over the out-of-fold error.

    A `power` of 2 means the root mean squared error, for which the rule is exact; 1, the absolute.
    """
    (y, predicted, weights, _), head = result.out_of_fold, result.ensemble.head
    rounds, members = len(result.rounds), len(result.ensemble.members)
    if rounds == 1:
        return np.ones(y.shape[1])

    def squared_error(predicted: Floats) -> Floats:
        residuals = np.abs(predicted - y) / head.spread
        return known_mean(residuals**power, weights) ** (2 / power)

    alone = np.mean([squared_error(head.predict(logits)) for logits in result.rounds], axis=0)
    excess = alone / (squared_error(predicted) + 1e-300) - 1
    saved = excess * (1 / rounds - 1 / members) / (1 - 1 / rounds)
    saved *= len(y) / (len(y) + _FEW_ROWS)
    return np.asarray(np.sqrt(np.clip(1 - saved, _LEAST_RATIO**2, 1)))


def for_whole_ensemble(held_out: Evaluation, result: CrossValidated) -> Evaluation:
    """Scores of classes stay as they were measured, to agree with the counts shown beside them."""
    if "rmse" not in held_out.scores or len(result.rounds) == 1:
        return held_out
    ratios = error_ratio(result, 2).tolist(), error_ratio(result, 1).tolist()
    parts = {
        name: {
            "rmse": own["rmse"] * root,
            "mae": own["mae"] * absolute,
            "r2": 1 - (1 - own["r2"]) * root**2,
        }
        for (name, own), root, absolute in zip(held_out.parts.items(), *ratios, strict=True)
    }
    scores = mean_scores(parts.values())
    return replace(held_out, scores=scores, parts=parts, measured=held_out.scores)
