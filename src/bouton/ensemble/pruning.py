"""Which columns a distilled network needs, and which of their inputs it can afford."""

import numpy as np

from bouton.core.arrays import Bools, Floats, Floats32, Ints
from bouton.ensemble.ensemble import Ensemble
from bouton.ensemble.permutation import permuted_logits
from bouton.preprocessing.encoding import Encoding

# The most of the predictions' variance, or of their squared error, that is given up with columns.
_LOST = 0.01
# Rows times columns for the permutations, and the bounds on those rows.
_PERMUTED_CELLS, _FEWEST_ROWS, _MOST_ROWS = 40_000, 100, 2000
# So many numbers keep their piecewise-linear embedding, which costs as much as four more columns.
_EMBEDDED_NUMBERS = 12


def sensitivities(
    teacher: Ensemble, encoding: Encoding, inputs: Floats32, errors: Floats
) -> Floats:
    """The variance of the predictions that each column causes, from rows in a random order.

    It is a share of all their variance, or of each output's mean squared `errors` if that is less.
    """
    inputs = inputs[: min(max(_PERMUTED_CELLS // encoding.features, _FEWEST_ROWS), _MOST_ROWS)]
    intact, predict = teacher.predict(inputs), teacher.head.predict
    moves = [
        np.mean((predict(logits) - intact) ** 2, axis=0) / 2
        for logits in permuted_logits(teacher, encoding, inputs)
    ]
    scales = np.fmin(intact.var(axis=0), errors)
    return np.asarray(np.divide(moves, scales, np.zeros_like(moves), where=scales > 0).mean(axis=1))


def needed_columns(shares: Floats) -> Ints:
    """All but the weakest, by their `sensitivities`, and at least one."""
    order = np.argsort(shares, kind="stable")
    return np.sort(order[np.searchsorted(np.cumsum(shares[order])[:-1], _LOST) :])


def affordable_inputs(encoding: Encoding, columns: Ints, shares: Floats) -> Bools:
    """Those of these columns, with one embedding for a category and some for the top numbers."""
    curved = {step.column for step in encoding.steps if step.kind == "curve"}
    weaker = sorted(curved, key=lambda column: -shares[column])[_EMBEDDED_NUMBERS:]
    kept, steps = np.isin(encoding.sources, columns), encoding.steps
    for number, step in enumerate(steps):
        is_repeated = number > 0 and step == steps[number - 1]
        kept[number] &= not (is_repeated or (step.kind == "curve" and step.column in weaker))
    return kept
