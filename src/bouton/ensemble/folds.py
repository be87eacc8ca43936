"""Decide which rows each member trains on, and which it is judged by."""

import numpy as np

from bouton.core.arrays import Floats, Ints

FOLDS = 5
# With fewer rows or groups than this, none can be spared for scoring.
_FEWEST_ROWS, _FEWEST_GROUPS = 10, 2
NEVER_HELD_OUT = -1


def assign_folds(truth: Floats, groups: Ints | None, folds: int, rng: np.random.Generator) -> Ints:
    """A fold for each row. Every fold gets its share of each class, or of each range of values."""
    rows, by_class = len(truth), truth.ndim == 1
    first, group, sizes = np.arange(rows), np.arange(rows), np.ones(rows, np.intp)
    if groups is not None:
        _, first, group, sizes = np.unique(groups, True, True, True)
    if rows < _FEWEST_ROWS or len(first) < _FEWEST_GROUPS:
        return np.full(rows, NEVER_HELD_OUT)
    values = (truth if by_class else truth[:, 0])[first]
    # Large groups are dealt first, so that the folds come out about equal.
    order = np.lexsort((rng.random(len(first)), values, -np.log2(sizes).astype(int)))
    deals = np.argsort(rng.random((-(-len(first) // folds), folds)), axis=1)
    fold_of_group = np.empty(len(first), np.intp)
    fold_of_group[order] = (
        np.arange(len(first)) % folds if by_class else deals.ravel()[: len(first)]
    )
    fold = fold_of_group[group]
    if by_class and groups is None:
        # A class of one row is lost to the member that holds that row out.
        classes = truth.astype(np.intp)
        fold[np.bincount(classes)[classes] == 1] = NEVER_HELD_OUT
    return fold


def copies(cells: Floats, truth: Floats, rng: np.random.Generator) -> Ints | None:
    """A code that is the same for rows that are copies of each other, if the table has any.

    A table of a few coarse columns repeats its rows by nature, and new rows will too. Such
    repeats are no copies: they stay just as common when each column is shuffled on its own.
    """
    columns = [*cells, *truth.reshape(len(truth), -1).T]
    different = len(distinct(hashes := row_hashes(columns)))
    repeats = len(truth) - different
    if not repeats or different < _FEWEST_ROWS:
        return None
    if different < 50:  # These may be all the cases that there are, each with its one answer.
        columns = [*cells]
    by_chance = len(truth) - len(distinct(row_hashes([rng.permutation(c) for c in columns])))
    return hashes if by_chance < repeats / 4 else None


def with_copies_together(groups: Ints, copied: Ints | None) -> Ints:
    """Each copy of a row joins the group of the first."""
    if copied is None:
        return groups
    _, first, which = np.unique(copied, True, True)
    return groups[first[which]]


def row_hashes(columns: list[Floats]) -> Ints:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes ^= (column + 0.0).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    return hashes.view(np.int64)


def distinct(values: Ints) -> Ints:
    """Without the counts NumPy hashes, which takes 50 times as long on a million values."""
    return np.unique_counts(values).values
