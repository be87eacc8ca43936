"""Find duplicate rows, which must share a fold, or cross-validation would reward memorising."""

import numpy as np

from bouton.core.arrays import Floats, Ints, distinct
from bouton.ensemble.folds import FEWEST_ROWS

# So few different rows may be all the cases that there are, each with its one target.
_FEW_CASES = 50


def duplicate_groups(cells: Floats, y: Floats, rng: np.random.Generator) -> Ints | None:
    """A code that is the same for duplicates of each other, if the table has any.

    A table of a few coarse columns repeats its rows by nature, and new rows will too. Such
    repeats are no duplicates: they stay about as common when each column is shuffled on its own.
    """
    columns = [*cells, *y.reshape(len(y), -1).T]
    different = len(distinct(hashes := row_hashes(columns)))
    repeats = len(y) - different
    if not repeats or different < FEWEST_ROWS:
        return None
    shuffled = [rng.permutation(c) for c in (cells if different < _FEW_CASES else columns)]
    by_chance = len(y) - len(distinct(row_hashes(shuffled)))
    return hashes if by_chance < repeats / 4 else None


def merge_groups(groups: Ints, duplicates: Ints | None) -> Ints:
    """Each duplicate of a row joins the group of the first."""
    if duplicates is None:
        return groups
    _, first, which = np.unique(duplicates, return_index=True, return_inverse=True)
    return groups[first[which]]


def row_hashes(columns: list[Floats]) -> Ints:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes ^= (column + 0.0).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    return hashes.view(np.int64)
