"""Permute one column at a time, as feature selection and permutation importance both do."""

from collections.abc import Iterator, Sequence

import numpy as np

from bouton.core.arrays import Floats, Floats32
from bouton.ensemble.ensemble import Ensemble
from bouton.preprocessing.encoding import Encoding

# Weights times rows for all the permutations: a few hundredths of the training's cost, as a rule.
_BUDGET = 2 * 10**10


def affordable_rows(encoding: Encoding, by_fold: Sequence[Ensemble], wanted: int) -> int:
    """How many rows each fold's members may predict once for every column."""
    cost = sum(member.cost for ensemble in by_fold for member in ensemble.members)
    return max(8, min(wanted, _BUDGET // (max(cost, 1) * len(encoding.columns))))


def permuted_logits(ensemble: Ensemble, encoding: Encoding, inputs: Floats32) -> Iterator[Floats]:
    """For rows in a random order: the logits as each column in turn is shifted by one row."""
    sources, shifted, permuted = encoding.sources, np.roll(inputs, 1, axis=0), inputs.copy()
    for column in range(encoding.features):
        own = np.flatnonzero(sources == column)
        permuted[:, own] = shifted[:, own]
        yield ensemble.logits(permuted)
        permuted[:, own] = inputs[:, own]
