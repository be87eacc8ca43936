"""How much say each kind of member gets, by its answers to held-out rows."""

import numpy as np

from bouton.models.readout import Readout
from bouton.models.target import Reals


def shares_of_kinds(sums: Reals, readout: Readout, truth: Reals, weights: Reals) -> Reals:
    """From sums[kind, row, output]. Each kind starts with a vote, and as many again are given out
    one by one to the kind that lowers the error most. So chance cannot silence a kind.
    """
    every = slice(None, None, 1 + sums[0].size // 200_000)
    sums, truth, weights = sums[:, every], truth[every], weights[every]
    votes = np.ones(len(sums))
    for _ in range(len(sums)):
        total = np.einsum("k,kro->ro", votes, sums)
        errors = [readout.error((total + own) / (votes.sum() + 1), truth, weights) for own in sums]
        votes[np.argmin(errors)] += 1
    return np.asarray(votes / votes.sum())
