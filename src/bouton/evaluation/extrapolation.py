"""Allow for the members that could not answer a held-out row, as they had trained on it.

The mean of k members has the squared error E + V / k, where V is their variance. Held-out rows
show it for one member and for one of each round, and so for any number.
"""

from dataclasses import replace

import numpy as np

from bouton.core.arrays import Floats
from bouton.ensemble.cross_validation import Fitted
from bouton.evaluation.records import Evaluation
from bouton.objectives.metrics import mean_scores

# Members that disagree by more than this allows are more likely faulty than diverse.
_LEAST_SHARE = 0.85
# The allowance fades out on tables this small, whose choice of epoch already flatters them.
_FEW_ROWS = 200


def error_share(fitted: Fitted, power: int) -> Floats:
    """For each numeric target, the whole ensemble's error over that of the held-out answers.

    A `power` of 2 means the root mean squared error, for which the rule is exact; 1, the absolute.
    """
    (truth, estimates, weights, _), readout = fitted.held_out, fitted.ensemble.readout
    answering, members = len(fitted.rounds), len(fitted.ensemble.networks)
    if answering == 1:
        return np.ones(truth.shape[1])

    def size(said: Floats) -> Floats:
        misses = np.abs(said - truth) / readout.spread
        return np.asarray(np.average(misses**power, axis=0, weights=weights) ** (2 / power))

    alone = np.mean([size(readout.estimates(sums)) for sums in fitted.rounds], axis=0)
    excess = alone / (size(estimates) + 1e-300) - 1
    saved = excess * (1 / answering - 1 / members) / (1 - 1 / answering)
    saved *= len(truth) / (len(truth) + _FEW_ROWS)
    return np.asarray(np.sqrt(np.clip(1 - saved, _LEAST_SHARE**2, 1)))


def for_whole_ensemble(held_out: Evaluation, fitted: Fitted) -> Evaluation:
    """Scores of classes stay as they were measured, to agree with the counts shown beside them."""
    if "rmse" not in held_out.scores or len(fitted.rounds) == 1:
        return held_out
    parts = {
        name: {
            "rmse": own["rmse"] * root,
            "mae": own["mae"] * absolute,
            "r2": 1 - (1 - own["r2"]) * root**2,
        }
        for (name, own), root, absolute in zip(
            held_out.parts.items(),
            error_share(fitted, 2).tolist(),
            error_share(fitted, 1).tolist(),
            strict=True,
        )
    }
    return replace(held_out, scores=mean_scores(parts), parts=parts, measured=held_out.scores)
