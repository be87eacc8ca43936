"""Permute one column at a time, as feature selection and permutation importance both do."""

from collections.abc import Iterator

import numpy as np

from bouton.core.arrays import Floats32
from bouton.ensemble.cross_validation import CrossValidated
from bouton.ensemble.members.base import Member
from bouton.preprocessing.encoding import Encoding

# Weights times rows for all the permutations: a few hundredths of the training's cost, as a rule.
_BUDGET = 2 * 10**10


def affordable_rows(encoding: Encoding, result: CrossValidated, wanted: int) -> int:
    """How many rows each fold's member may predict once for every column."""
    size = result.ensemble.networks[0].architecture.buffer_size
    return max(8, min(wanted, _BUDGET // (size * len(encoding.columns) * len(result.splits))))


def permuted_logits(member: Member, encoding: Encoding, inputs: Floats32) -> Iterator[Floats32]:
    """For rows in a random order: the logits as each column in turn is shifted by one row."""
    sources, shifted, permuted = encoding.sources, np.roll(inputs, 1, axis=0), inputs.copy()
    for column in range(len(encoding.columns)):
        own = np.flatnonzero(sources == column)
        permuted[:, own] = shifted[:, own]
        yield member.logits(permuted)
        permuted[:, own] = inputs[:, own]
